/* `diff`: the rows and metrics that changed between two windows. */
#include "drilltop/report/changes.h"

#include "header.h"

static DiffSide side_of(const Window *window)
{
    return (DiffSide){window->store, window->query.window, window->query.profile, window->tally};
}

Diff windows_to_diff(const Window *before, const Window *after)
{
    return (Diff){side_of(before), side_of(after)};
}

static void put_side(Document *document, const char *key, const char *title, const Window *window)
{
    JsonStream *json = document_json(document);
    document_line(document, title);
    if (json != NULL)
        json_stream_open(json, key, '{');
    if (window->tally != NULL)
        header_put_window(document, window);
    else
        header_put_range(document, window->store, window->query.window);
    if (json != NULL)
        json_stream_close(json, '}');
}

static Cell cell_rate(const Profile *profile, double rate, bool ascii)
{
    return cell_real(rate, diff_format_rate(profile, rate, false, ascii));
}

static void put_rows(Document *document, const Output *output, const Diff *diff, GroupBy group,
                     const char *by)
{
    const Column columns[] = {
        {.key = "name"},
        {"before", "before", false},
        {"after", "after", false},
        {"change", "change", false},
        {.title = ""},
        {.key = "noise"},
        {.key = "significant"},
        {"verdict", "verdict", true},
        {.key = "total_before"},
        {.key = "total_after"},
        {"module", group == GROUP_FUNCTION ? "module" : NULL, true},
        {NULL, by, true},
    };
    const Profile *profile = diff->after.profile;
    g_autoptr(GArray) changes = diff->after.tally != NULL
                                    ? diff_hotspots(diff, group)
                                    : g_array_new(FALSE, FALSE, sizeof(Change));
    const size_t count = rows_allowed(output, changes->len);
    bool too_few = false;
    table_begin(document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        too_few |= change->verdict == VERDICT_TOO_FEW;
        const double difference = change->after - change->before;
        const ShortText ratio = diff_format_ratio(change->before, change->after);
        const Cell cells[] = {
            cell_text(change->row.name),
            cell_rate(profile, change->before, output->ascii),
            cell_rate(profile, change->after, output->ascii),
            cell_real(difference, diff_format_rate(profile, difference, true, output->ascii)),
            cell_text(ratio.text),
            cell_rate(profile, change->noise, output->ascii),
            cell_flag(change->verdict == VERDICT_REAL),
            cell_text(diff_verdict_name(change->verdict)),
            cell_rate(profile, change->total_before, output->ascii),
            cell_rate(profile, change->total_after, output->ascii),
            cell_text(change->row.module),
            cell_text(change->row.name),
        };
        table_row(document, cells);
    }
    table_end(document);
    rows_put_omitted(document, changes->len - count, "--limit 0");
    if (too_few)
        document_line(document,
                      "too few: too few samples to tell; widen the windows, or raise -F.");
}

/* Text lists only those that really changed. */
static void put_metrics(Document *document, const Output *output, const Diff *diff)
{
    static const Column columns[] = {
        {.key = "name"},           {.key = "unit"}, {"before", "before", false},
        {"after", "after", false}, {.title = ""},   {.key = "significant"},
        {NULL, "metric", true},
    };
    g_autoptr(GArray) changes = diff_metrics(diff);
    size_t count = 0;
    while (count < changes->len && (output->format != FORMAT_TEXT ||
                                    g_array_index(changes, MetricChange, count).significant))
        count++;
    table_begin(document, "metrics", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < rows_allowed(output, count); i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        const Unit unit = change->metric->unit;
        const ShortText ratio = diff_format_ratio(change->before, change->after);
        const Cell cells[] = {
            cell_text(change->metric->name),
            cell_text(unit_name(unit)),
            cell_measure(change->before, unit, output->ascii),
            cell_measure(change->after, unit, output->ascii),
            cell_text(ratio.text),
            cell_flag(change->significant),
            cell_text(change->metric->name),
        };
        table_row(document, cells);
    }
    table_end(document);
    rows_put_omitted_as(document, "omitted_metrics", count - rows_allowed(output, count),
                        "--limit 0");
    if (count == 0) {
        document_line(document, "");
        document_line(document, "No metric changed notably.");
    }
}

void report_diff(const Output *output, const Window *before, const Window *after, GroupBy group)
{
    const Diff diff = windows_to_diff(before, after);
    const Profile *profile = after->query.profile;
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    document_fact(document, "event", NULL, cell_text(profile != NULL ? profile->name : NULL));
    document_fact(document, "unit", NULL,
                  cell_text(profile != NULL ? unit_name(profile->unit) : NULL));
    const char *by = group_name(group, after->tally);
    document_fact(document, "by", NULL, cell_text(by));
    put_side(document, "before", "Before:", before);
    put_side(document, "after", "After:", after);
    /* CSV holds one table. */
    if (output->format != FORMAT_CSV || profile != NULL)
        put_rows(document, output, &diff, group, by);
    if (output->format != FORMAT_CSV || profile == NULL)
        put_metrics(document, output, &diff);
}

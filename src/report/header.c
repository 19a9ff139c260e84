#include "header.h"
#include "drilltop/query/select.h"

void header_put_notices(Document *document, const Store *store)
{
    static const Column columns[] = {{"text", "notices", true}, {"warning", NULL, false}};
    table_begin(document, "notices", columns, G_N_ELEMENTS(columns));
    const Notice *notice;
    for (uint32_t i = 0; (notice = store_notice(store, i)) != NULL; i++)
        table_row(document, (Cell[]){cell_text(notice->text), cell_flag(notice->warning)});
    table_end(document);
}

void header_put_range(Document *document, const Store *store, TimeRange range)
{
    g_autofree char *description = window_describe_range(store, range);
    document_line(document, description);

    range = range_intersect(range, store_span(store));
    if (range_length_ns(range) == 0)
        range.from_ns = range.to_ns = store_run(store)->start_ns;
    document_fact(document, "from_s", NULL, cell_seconds(window_seconds(store, range.from_ns)));
    document_fact(document, "to_s", NULL, cell_seconds(window_seconds(store, range.to_ns)));
    document_fact(document, "complete", NULL, cell_flag(store_complete(store)));
    if (document_json(document) != NULL)
        header_put_notices(document, store);
}

static void put_missing_names(Document *document, const Tally *tally)
{
    static const Column columns[] = {{.key = "module"}, {.key = "self"}, {.key = "advice"}};
    table_begin(document, "missing_names", columns, G_N_ELEMENTS(columns));
    const MissingNames *missing;
    for (uint32_t i = 0; (missing = tally_missing_names(tally, i)) != NULL; i++)
        table_row(document, (Cell[]){cell_text(missing->module), cell_count(missing->weight),
                                     cell_text(missing->advice)});
    table_end(document);
}

static void put_idle_weight(Document *document, const Window *window)
{
    const Profile *profile = window->query.profile;
    const uint64_t weight = query_idle_weight(window->store, &window->query);
    if (weight == 0)
        return;
    document_fact(document, "idle", NULL, cell_count(weight));
    const ProfilePart *part = NULL;
    for (uint32_t i = 0; (part = profile_part(profile, i)) != NULL; i++)
        if (part->with_idle && part->label == NULL && part->kernel_prefixes == NULL)
            break;
    document_printf(document, "idle threads slept %s more; %s %s shows them",
                    unit_format(profile->unit, (double)weight, true).text,
                    part != NULL ? "--event" : "--where",
                    part != NULL ? part->name : "'" IDLE_LABEL "=*'");
}

static void put_holders(Document *document, const Window *window)
{
    static const Column columns[] = {{.key = "name"}, {.key = "pid"}, {.key = "self"}};
    g_autoptr(Tally) holders = query_cpu_holders(window->store, &window->query);
    g_autofree char *names = holders_describe(holders, window->query.window);
    if (names == NULL)
        return;
    document_printf(document, "CPUs held by %s", names);
    if (document_json(document) == NULL)
        return;
    g_autoptr(GArray) rows = hotspots_list(holders, GROUP_PROCESS);
    table_begin(document, "held_by", columns, G_N_ELEMENTS(columns));
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        table_row(document,
                  (Cell[]){cell_text(row->name), cell_pid(row->task->pid), cell_count(row->self)});
    }
    table_end(document);
}

void header_put_window(Document *document, const Window *window)
{
    const Profile *profile = window->query.profile;
    const TallyTotals *totals = tally_totals(window->tally);
    document_fact(document, "event", NULL, cell_text(profile->name));
    document_fact(document, "part", NULL, cell_text(query_name(&window->query)));
    document_fact(document, "source", NULL, cell_text(profile->source));
    document_fact(document, "unit", NULL, cell_text(unit_name(profile->unit)));
    document_fact(document, "samples", NULL, cell_count(totals->samples));
    document_fact(document, "lost", NULL, cell_count(totals->losses.lost));
    document_fact(document, "throttled", NULL, cell_count(totals->losses.throttled));
    document_fact(document, "truncated", NULL, cell_count(totals->truncated));
    document_fact(document, "thinned", NULL, cell_count(totals->thinned));
    document_fact(document, "total", NULL, cell_count(totals->weight));
    header_put_range(document, window->store, window->query.window);

    g_autofree char *description = window_describe_samples(window);
    document_line(document, description);
    put_idle_weight(document, window);
    put_holders(document, window);
    if (document_json(document) != NULL)
        put_missing_names(document, window->tally);
}

size_t rows_allowed(const Output *output, size_t count)
{
    return output->limit > 0 ? MIN(output->limit, count) : count;
}

void rows_put_omitted(Document *document, uint64_t omitted, const char *cure)
{
    rows_put_omitted_as(document, "omitted", omitted, cure);
}

void rows_put_omitted_as(Document *document, const char *key, uint64_t omitted, const char *cure)
{
    document_fact(document, key, NULL, cell_count(omitted));
    if (omitted > 0)
        document_printf(document, "(%s more; %s shows all)", unit_format_exact(omitted).text, cure);
}

const char *function_marks(const Function *function)
{
    static const char *const marks[2][2] = {{"", " [recursive]"},
                                            {" [inlined]", " [inlined] [recursive]"}};
    return function != NULL ? marks[function->inlined][function->recursive] : "";
}

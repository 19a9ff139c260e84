/* The incident summary: when, which metrics, which process and functions. */
#include "drilltop/report/changes.h"

#include <math.h>

#include "drilltop/query/leaders.h"
#include "drilltop/query/select.h"
#include "drilltop/query/spikes.h"
#include "header.h"

#define TOP_FUNCTIONS 5
#define TEXT_FUNCTIONS 3

/* What ran, faulted or waited during one spike. */
typedef struct {
    Window window;
    GArray *functions; /* of Hotspot */
    GArray *processes; /* of Leader */
} SpikeCause;

static Query query_of(const Window *window, const Spike *spike)
{
    Query query = window->query;
    query.window = spike->range;
    if (query.profile == NULL) {
        const Query usual = query_explain(window->store, spike->metric, spike->range);
        query.profile = usual.profile;
        query.part = usual.part;
    }
    return query;
}

static SpikeCause cause_of(const Window *window, const Spike *spike)
{
    SpikeCause cause = {{window->store, query_of(window, spike), NULL}, NULL, NULL};
    cause.window.tally = tally_new(window->store, &cause.window.query);
    cause.functions = hotspots_list_with_self(cause.window.tally, GROUP_FUNCTION, NULL);
    g_array_set_size(cause.functions, MIN(cause.functions->len, TOP_FUNCTIONS));
    cause.processes = leaders_of_samples(cause.window.tally, spike->range);
    return cause;
}

static void cause_clear(SpikeCause *cause)
{
    g_array_unref(cause->functions);
    g_array_unref(cause->processes);
    tally_free(cause->window.tally);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpikeCause, cause_clear)

static double total_of(const SpikeCause *cause)
{
    return (double)tally_totals(cause->window.tally)->weight;
}

static double share_of(const SpikeCause *cause, const Hotspot *row)
{
    return (double)row->self / total_of(cause);
}

static const char *event_of(const SpikeCause *cause)
{
    return cause->window.query.profile != NULL ? cause->window.query.profile->name : NULL;
}

static json_t *functions_to_json(const SpikeCause *cause)
{
    const GArray *rows = cause->functions;
    json_t *list = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        const Cell pid = cell_pid(row->task->pid);
        json_array_append_new(list,
                              json_pack("{so so so so}", "name", json_from_raw(row->name), "module",
                                        json_from_raw(row->module), "pid", cell_to_json(&pid),
                                        "share", json_from_real(share_of(cause, row))));
    }
    return list;
}

static json_t *processes_to_json(const SpikeCause *cause)
{
    json_t *list = json_array();
    for (guint i = 0; i < cause->processes->len; i++) {
        const Leader *leader = &g_array_index(cause->processes, Leader, i);
        const Cell pid = cell_pid(leader->pid);
        json_array_append_new(list,
                              json_pack("{so ss so so sI}", "name", json_from_raw(leader->name),
                                        "module", "", "pid", cell_to_json(&pid), "share",
                                        json_from_real(leader->amount / total_of(cause)), "count",
                                        (json_int_t)leader->count));
    }
    return list;
}

static void put_spike(Document *document, const Window *window, const Spike *spike)
{
    const Store *store = window->store;
    g_auto(SpikeCause) cause = cause_of(window, spike);
    const Leader *process =
        cause.processes->len > 0 ? &g_array_index(cause.processes, Leader, 0) : NULL;
    const Hotspot *function =
        cause.functions->len > 0 ? &g_array_index(cause.functions, Hotspot, 0) : NULL;
    g_autofree char *clock = window_clock_time(store, spike->range.from_ns);
    json_auto_t *top = functions_to_json(&cause);
    json_auto_t *processes = processes_to_json(&cause);
    const Cell cells[] = {
        cell_id(spike->incident),
        cell_text(spike->metric->name),
        cell_text(unit_name(spike->metric->unit)),
        cell_seconds(window_seconds(store, spike->range.from_ns)),
        cell_seconds(window_seconds(store, spike->range.to_ns)),
        cell_text(clock),
        cell_real(spike->peak, (ShortText){""}),
        cell_real(spike->baseline, (ShortText){""}),
        cell_real(round(spike->size * 100) / 100, (ShortText){""}),
        cell_text(event_of(&cause)),
        cell_count(tally_totals(cause.window.tally)->samples),
        cell_text(process != NULL ? process->name : NULL),
        process != NULL ? cell_pid(process->pid) : NO_CELL,
        cell_text(function != NULL ? function->name : NULL),
        cell_list(top),
        cell_list(processes),
    };
    table_row(document, cells);
}

static void put_table(Document *document, const Window *window, const Spike *spikes, size_t count)
{
    const bool nested = document_json(document) != NULL;
    const Column columns[] = {
        {.key = "incident"},
        {.key = "metric"},
        {.key = "unit"},
        {.key = "from_s"},
        {.key = "to_s"},
        {.key = "clock"},
        {.key = "peak"},
        {.key = "baseline"},
        {.key = "size"},
        {.key = "event"},
        {.key = "samples"},
        {.key = "process"},
        {.key = "pid"},
        {.key = "function"},
        {.key = only_if(nested, "top")},
        {.key = only_if(nested, "processes")},
    };
    table_begin(document, "spikes", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++)
        put_spike(document, window, &spikes[i]);
    table_end(document);
}

static void print_processes(Document *document, const SpikeCause *cause)
{
    g_autoptr(GString) line = g_string_new("    by ");
    leaders_append(line, cause->processes, total_of(cause));
    if (cause->processes->len > 0)
        document_line(document, line->str);
}

static void print_functions(Document *document, const SpikeCause *cause)
{
    const GArray *rows = cause->functions;
    g_autoptr(GString) line = g_string_new("    in");
    for (guint i = 0; i < MIN(rows->len, TEXT_FUNCTIONS); i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        if (i > 0 && share_of(cause, row) < 0.01)
            break;
        g_string_append_printf(line, "%s %s", i > 0 ? "," : "", row->name);
        g_string_append_printf(line, " (%.0f%%)", 100 * share_of(cause, row));
    }
    if (rows->len > 0)
        document_line(document, line->str);
}

static bool same_samples(const Query *a, const Query *b)
{
    return a->profile == b->profile && a->part == b->part;
}

/* Prints each profile's processes and functions once, for the first spike that it explains. */
static void print_causes(Document *document, const Window *window, const Spike *spikes,
                         size_t count)
{
    g_autoptr(GArray) told = g_array_new(FALSE, FALSE, sizeof(Query));
    for (size_t i = 0; i < count; i++) {
        const Query query = query_of(window, &spikes[i]);
        bool known = query.profile == NULL;
        for (guint j = 0; j < told->len; j++)
            known = known || same_samples(&query, &g_array_index(told, Query, j));
        if (known)
            continue;
        g_array_append_val(told, query);
        g_auto(SpikeCause) cause = cause_of(window, &spikes[i]);
        g_autofree char *samples = window_describe_samples(&cause.window);
        document_printf(document, "  %s", samples);
        print_processes(document, &cause);
        print_functions(document, &cause);
        g_autoptr(Tally) holders = query_cpu_holders(window->store, &query);
        g_autofree char *names = holders_describe(holders, query.window);
        if (names != NULL)
            document_printf(document, "    while the CPUs ran %s", names);
    }
}

/* Prints the processes with the most I/O or growth, which samples do not show. */
static void print_leaders(Document *document, const Window *window, const Spike *spikes,
                          size_t count)
{
    bool told[PROCESS_KEY_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        const ProcessKey key = process_key_of_metric(spikes[i].metric->name);
        if (told[key] || !process_key_adds_to_samples(key))
            continue;
        told[key] = true;
        g_autoptr(ProcessTable) table =
            process_table_new(window->store, spikes[i].range, &window->query.filter, false);
        g_autofree char *leaders = leaders_describe(table, key);
        if (leaders != NULL)
            document_printf(document, "  %s", leaders);
    }
}

static void print_incident(Document *document, const Window *window, const Spike *spikes,
                           size_t count, bool ascii)
{
    TimeRange range = {0};
    for (size_t i = 0; i < count; i++)
        range = range_union(range, spikes[i].range);
    g_autofree char *when = window_describe_range(window->store, range);
    document_line(document, "");
    document_printf(document, "%u. %s", spikes[0].incident, when);
    for (size_t i = 0; i < count; i++) {
        const Unit unit = spikes[i].metric->unit;
        document_printf(
            document, "  %-24s up to %s from %s, for %s", spikes[i].metric->name,
            unit_format(unit, spikes[i].peak, ascii).text,
            unit_format(unit, spikes[i].baseline, ascii).text,
            unit_format(UNIT_NANOSECONDS, (double)range_length_ns(spikes[i].range), ascii).text);
    }
    print_leaders(document, window, spikes, count);
    print_causes(document, window, spikes, count);
}

void report_spikes(const Output *output, const Window *window, const Metric *const *metrics,
                   bool by_time)
{
    Store *store = window->store;
    const TimeRange range = window->query.window;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Spike));
    for (; *metrics != NULL; metrics++)
        spikes_find(store, *metrics, range, found);
    spikes_group(found);
    if (!by_time)
        spikes_put_largest_first(found);
    const Spike *spikes = (const Spike *)(const void *)found->data;
    const size_t incidents = found->len > 0 ? spikes[found->len - 1].incident : 0;
    const size_t allowed = rows_allowed(output, incidents);
    size_t count = 0;
    while (count < found->len && spikes[count].incident <= allowed)
        count++;

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_range(document, store, range);
    if (output->format != FORMAT_TEXT)
        put_table(document, window, spikes, count);
    else if (count == 0)
        document_line(document, "No spikes.");
    else if (incidents > 1 && !by_time)
        document_line(document, "Largest first; --sort time lists them as they happened.");
    for (size_t first = 0, end = 0; output->format == FORMAT_TEXT && first < count; first = end) {
        while (end < count && spikes[end].incident == spikes[first].incident)
            end++;
        print_incident(document, window, &spikes[first], end - first, output->ascii);
    }
    rows_put_omitted(document, incidents - allowed, "--limit 0");
}

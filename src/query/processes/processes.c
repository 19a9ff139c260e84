#include "drilltop/query/processes.h"

#include <fnmatch.h>
#include <math.h>

#include "../filter/matcher.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/search.h"
#include "drilltop/query/range.h"
#include "titles.h"

#define ROW_FLAGS (USAGE_EXITED | USAGE_NO_IO | USAGE_UNSEEN)

/* Merged processes have no pid, so they are identified by name, cgroup and user. */
static uint32_t process_index(IdMap *ids, const Task *task)
{
    const uint64_t wide = task->pid != 0 ? task->start_ns
                                         : (uint64_t)g_str_hash(task->process_name) << 32 |
                                               (g_str_hash(task->cgroup) ^ g_str_hash(task->user));
    return idmap_number(ids, wide, (uint32_t)task->pid) - 1;
}

/* A process matches the filter whichever of its threads that names. */
static bool process_fits(const Filter *filter, const Task *task)
{
    Task any_thread = *task;
    any_thread.tid = filter->tid;
    return matcher_task_fits(filter, &any_thread);
}

typedef struct {
    ProcessTable *table;
    IdMap ids;
    GHashTable *units; /* by the address of the table's copy of a cgroup's path */
    Titles *titles;
} ProcessTableBuilder;

static void keep_task(ProcessTableBuilder *builder, ProcessRow *row, const Task *task)
{
    GStringChunk *strings = builder->table->strings;
    row->task = *task;
    row->task.process_name = g_string_chunk_insert_const(strings, task->process_name);
    row->task.thread_name = row->task.process_name;
    row->task.command = g_string_chunk_insert_const(strings, task->command);
    row->task.user = g_string_chunk_insert_const(strings, task->user);
    row->task.cgroup = g_string_chunk_insert_const(strings, task->cgroup);
    row->unit = g_hash_table_lookup(builder->units, row->task.cgroup);
    if (row->unit == NULL) {
        g_autofree char *unit = cgroup_unit_name(task->cgroup);
        row->unit = g_string_chunk_insert(strings, unit);
        g_hash_table_insert(builder->units, (gpointer)row->task.cgroup, (gpointer)row->unit);
    }
}

static void add_amounts(Usage *sum, const Usage *usage)
{
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        sum->amounts[i] += usage->amounts[i];
    sum->growth_bytes = (int64_t)((uint64_t)sum->growth_bytes + (uint64_t)usage->growth_bytes);
}

static void add_usage(const Usage *usage, const Task *task, void *user)
{
    ProcessTableBuilder *builder = user;
    Usage part = *usage;
    const bool inside = usage_cut(&part, builder->table->window);
    if (!inside && usage->range.from_ns >= builder->table->window.to_ns)
        return;
    GArray *rows = builder->table->rows;
    const uint32_t index = process_index(&builder->ids, task);
    if (index == rows->len)
        g_array_set_size(rows, index + 1);
    ProcessRow *row = &g_array_index(rows, ProcessRow, index);
    if (row->unit == NULL || (row->task.serial != task->serial && task->pid != 0))
        keep_task(builder, row, task);
    titles_add(builder->titles, index, usage, row->task.process_name, row->task.command);
    row->usage.range = part.range;
    row->usage.shared_bytes = MIN(part.shared_bytes, part.rss_bytes);
    row->usage.rss_bytes = part.rss_bytes;
    row->usage.threads = part.threads;
    row->usage.flags = part.flags & ROW_FLAGS;
    if (inside)
        add_amounts(&row->usage, &part);
}

/* The disks' own figures count a layered device twice, and their total takes in reads too. */
static double find_disk_written_bytes(const Store *store, TimeRange window)
{
    double rate = NAN;
    const Metric *metric = NULL;
    for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++) {
        if (!g_str_has_prefix(metric->name, "disk.") || !g_str_has_suffix(metric->name, ".write"))
            continue;
        const double mean = range_summarize(store, metric->name, window).mean;
        if (!isnan(mean))
            rate = fmax(rate, 0) + mean;
    }
    return fmin(rate, range_summarize(store, "disk.throughput", window).mean) *
           (double)range_length_ns(window) / NS_PER_S;
}

/* Processes that a later run does not list ended while nothing was recording, as in a reboot. */
static uint64_t vanished_by_ns(const Store *store, TimeRange window)
{
    const RunSpan *run_span = store_run_span_at(store, window.to_ns - 1);
    /* Until a run has listed its processes, those of the run before it stand. */
    if (run_span != NULL && run_span->number > 0 &&
        MIN(window.to_ns, store_usage_end_ns(store)) <= run_span->run.start_ns)
        run_span = store_run_span_at(store, run_span->after_ns - 1);
    return run_span != NULL ? run_span->after_ns : 0;
}

static void keep_matching(GArray *rows, TimeRange window, uint64_t vanished_ns,
                          const Filter *filter)
{
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        ProcessRow row = g_array_index(rows, ProcessRow, i);
        const bool merged = row.task.pid == 0 && (row.usage.flags & USAGE_UNSEEN) != 0;
        row.usage.flags |= merged || row.usage.range.to_ns <= vanished_ns ? USAGE_EXITED : 0;
        row.count = merged ? MAX(row.usage.amounts[AMOUNT_MERGED], 1) : 1;
        const bool over =
            (row.usage.flags & USAGE_EXITED) != 0 && row.usage.range.to_ns <= window.from_ns;
        if (!over && process_fits(filter, &row.task))
            g_array_index(rows, ProcessRow, kept++) = row;
    }
    g_array_set_size(rows, kept);
}

static void add_to_cgroup(ProcessRow *sum, const ProcessRow *row)
{
    Usage usage = row->usage;
    if (sum->task.user != row->task.user)
        sum->task.user = "";
    sum->count += row->count;
    sum->usage.flags |= usage.flags & USAGE_NO_IO;
    if ((usage.flags & USAGE_EXITED) == 0) {
        sum->usage.flags &= ~(uint32_t)USAGE_EXITED;
        sum->usage.rss_bytes += usage.rss_bytes;
        sum->usage.threads += usage.threads;
    } else if (row->task.pid != 0) {
        usage.growth_bytes =
            (int64_t)((uint64_t)usage.growth_bytes - (usage.rss_bytes - usage.shared_bytes));
    }
    add_amounts(&sum->usage, &usage);
}

static GArray *sum_by_cgroup(const GArray *processes)
{
    GArray *sums = g_array_new(false, false, sizeof(ProcessRow));
    g_auto(IdMap) ids = {0};
    for (guint i = 0; i < processes->len; i++) {
        const ProcessRow *row = &g_array_index(processes, ProcessRow, i);
        const char *path = row->task.cgroup;
        const uint32_t index = idmap_number(&ids, (uintptr_t)path, 0) - 1;
        if (index == sums->len) {
            const ProcessRow fresh = {
                .task = {.process_name = path[0] != '\0' ? path : "[unknown]",
                         .thread_name = "",
                         .cgroup = path,
                         .user = row->task.user,
                         .command = ""},
                .unit = row->unit,
                .usage.flags = USAGE_EXITED,
            };
            g_array_append_val(sums, fresh);
        }
        add_to_cgroup(&g_array_index(sums, ProcessRow, index), row);
    }
    return sums;
}

ProcessTable *process_table_new(Store *store, TimeRange window, const Filter *filter,
                                bool by_cgroup)
{
    window = range_intersect(window, store_span(store));
    /* While live, the newest part of a window has yet to be scanned. */
    const uint64_t scanned_ns =
        range_length_ns((TimeRange){window.from_ns, MIN(window.to_ns, store_usage_end_ns(store))});
    ProcessTable *table = g_new(ProcessTable, 1);
    *table = (ProcessTable){g_array_new(false, true, sizeof(ProcessRow)), by_cgroup,
                            scanned_ns > 0 ? scanned_ns : range_length_ns(window),
                            g_string_chunk_new(16384), window};
    g_autoptr(GHashTable) units = g_hash_table_new(NULL, NULL);
    g_autoptr(Titles) titles = titles_new(window);
    ProcessTableBuilder builder = {table, {0}, units, titles};
    if (range_length_ns(window) > 0)
        store_each_usage(store, window, add_usage, &builder);
    idmap_clear(&builder.ids);
    for (guint i = 0; i < table->rows->len; i++) {
        ProcessRow *row = &g_array_index(table->rows, ProcessRow, i);
        bool is_old = false;
        row->task.command = titles_choose(titles, i, &is_old);
        row->usage.flags |= is_old ? USAGE_OLD_COMMAND : 0;
        table->dirtied_bytes += (double)usage_written_bytes(&row->usage);
    }
    table->disk_written_bytes = find_disk_written_bytes(store, window);
    keep_matching(table->rows, window, vanished_by_ns(store, window), filter);
    if (by_cgroup) {
        g_autoptr(GArray) processes = table->rows;
        table->rows = sum_by_cgroup(processes);
    }
    return table;
}

void process_table_free(ProcessTable *table)
{
    g_array_unref(table->rows);
    g_string_chunk_free(table->strings);
    g_free(table);
}

static double figure(const Usage *usage, ProcessKey key)
{
    const uint64_t *amounts = usage->amounts;
    switch (key) {
    case PROCESS_KEY_CPU:
        return (double)amounts[AMOUNT_CPU_NS];
    case PROCESS_KEY_RSS:
        return (double)usage->rss_bytes;
    case PROCESS_KEY_GROWTH:
        return (double)usage->growth_bytes;
    case PROCESS_KEY_FAULTS:
        return (double)(amounts[AMOUNT_MINOR_FAULTS] + amounts[AMOUNT_MAJOR_FAULTS]);
    case PROCESS_KEY_IO:
        return (double)(amounts[AMOUNT_READ_BYTES] + usage_written_bytes(usage));
    case PROCESS_KEY_THREADS:
        return usage->threads;
    default:
        return 0;
    }
}

static int higher_first(double left, double right)
{
    return (left < right) - (left > right);
}

static gint compare_rows(gconstpointer a, gconstpointer b, gpointer data)
{
    const ProcessRow *left = a;
    const ProcessRow *right = b;
    const ProcessKey key = *(const ProcessKey *)data;
    const int by_pid = higher_first(right->task.pid, left->task.pid);
    int order = 0;
    if (key == PROCESS_KEY_NAME)
        order = strverscmp(left->task.process_name, right->task.process_name);
    else if (key == PROCESS_KEY_USER)
        order = strverscmp(left->task.user, right->task.user);
    else if (key == PROCESS_KEY_PID)
        order = by_pid != 0 ? by_pid : higher_first((double)left->count, (double)right->count);
    const ProcessKey ties[] = {key, PROCESS_KEY_CPU, PROCESS_KEY_RSS};
    for (size_t i = 0; i < G_N_ELEMENTS(ties) && order == 0; i++)
        order = higher_first(figure(&left->usage, ties[i]), figure(&right->usage, ties[i]));
    return order != 0 ? order : by_pid;
}

void process_table_sort(ProcessTable *table, ProcessKey key)
{
    g_array_sort_with_data(table->rows, compare_rows, &key);
}

ProcessKey process_key_of_metric(const char *name)
{
    static const struct {
        const char *pattern;
        ProcessKey key;
    } keys[] = {
        {"mem.*faults", PROCESS_KEY_FAULTS}, {"mem.dirty", PROCESS_KEY_IO},
        {"mem.*", PROCESS_KEY_GROWTH},       {"*pressure.memory*", PROCESS_KEY_GROWTH},
        {"disk.*", PROCESS_KEY_IO},          {"*pressure.io*", PROCESS_KEY_IO},
        {"cpu.*iowait", PROCESS_KEY_IO},     {"sched.blocked", PROCESS_KEY_IO},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (fnmatch(keys[i].pattern, name, 0) == 0)
            return keys[i].key;
    return PROCESS_KEY_CPU;
}

bool process_key_adds_to_samples(ProcessKey key)
{
    return key == PROCESS_KEY_IO || key == PROCESS_KEY_GROWTH;
}

const char *process_key_name(ProcessKey key)
{
    static const char *const names[PROCESS_KEY_COUNT] = {
        "cpu", "rss", "growth", "faults", "io", "threads", "pid", "user", "name",
    };
    return names[key];
}

double process_cpu_percent(const ProcessTable *table, const ProcessRow *row)
{
    return 100 * figure(&row->usage, PROCESS_KEY_CPU) / (double)MAX(table->length_ns, 1);
}

ShortText process_growth_label(const ProcessRow *row)
{
    const double bytes = (double)row->usage.growth_bytes;
    ShortText label = {"0"};
    if (bytes != 0)
        g_snprintf(label.text, sizeof label.text, "%c%.20s", bytes < 0 ? '-' : '+',
                   unit_format(UNIT_BYTES, fabs(bytes), true).text);
    return label;
}

void process_narrow(const ProcessTable *table, const ProcessRow *row, Filter *filter)
{
    if (table->by_cgroup) {
        filter->cgroup = row->task.cgroup;
        return;
    }
    if (row->task.pid != 0)
        filter->pid = row->task.pid;
    if ((row->usage.flags & USAGE_UNSEEN) != 0)
        filter->process = row->task.process_name;
    else
        filter->process_start_ns = row->task.start_ns;
}

/* What a process adds to a chart from the bucket `from` on. */
typedef struct {
    size_t from;
    double level;
    bool alive;
} ProcessLevel;

typedef struct {
    const Filter *filter;
    ProcessKey key;
    bool levels;
    const uint64_t *edges_ns;
    size_t count;
    double *values;
    bool *known;
    IdMap ids;
    GArray *processes;
} ProcessChart;

/* The first bucket that ends after the time. */
static size_t bucket_at(const ProcessChart *chart, uint64_t time_ns)
{
    return SEARCH_FIRST(i, 0, chart->count, chart->edges_ns[i + 1] > time_ns);
}

static void extend_level(const ProcessChart *chart, ProcessLevel *process, size_t end)
{
    for (; process->alive && process->from < end; process->from++) {
        chart->values[process->from] += process->level;
        chart->known[process->from] = true;
    }
    process->from = MAX(process->from, end);
}

static void chart_usage(const Usage *usage, const Task *task, void *user)
{
    ProcessChart *chart = user;
    const uint32_t index = process_index(&chart->ids, task);
    if (index == chart->processes->len)
        g_array_set_size(chart->processes, index + 1);
    ProcessLevel *process = &g_array_index(chart->processes, ProcessLevel, index);
    size_t bucket = bucket_at(chart, usage->range.from_ns);
    extend_level(chart, process, bucket);
    process->alive = process_fits(chart->filter, task) &&
                     (chart->key != PROCESS_KEY_IO || (usage->flags & USAGE_NO_IO) == 0);
    if (!process->alive)
        return;
    for (; bucket < chart->count && chart->edges_ns[bucket] < usage->range.to_ns; bucket++) {
        Usage part = *usage;
        if (!usage_cut(&part, (TimeRange){chart->edges_ns[bucket], chart->edges_ns[bucket + 1]}))
            continue;
        chart->known[bucket] = true;
        process->level = chart->levels ? figure(&part, chart->key) : 0;
        if (!chart->levels)
            chart->values[bucket] += figure(&part, chart->key);
        if (chart->edges_ns[bucket + 1] <= usage->range.to_ns)
            extend_level(chart, process, bucket + 1);
    }
    process->level = chart->levels ? figure(usage, chart->key) : 0;
    process->alive = (usage->flags & USAGE_EXITED) == 0;
}

void process_timeline(Store *store, const Filter *filter, ProcessKey key, const uint64_t *edges_ns,
                      size_t count, double *values)
{
    g_autofree bool *known = g_new0(bool, count);
    g_autoptr(GArray) processes = g_array_new(false, true, sizeof(ProcessLevel));
    key = key == PROCESS_KEY_GROWTH ? PROCESS_KEY_RSS : key;
    const bool levels = key == PROCESS_KEY_RSS || key == PROCESS_KEY_THREADS;
    ProcessChart chart = {filter, key, levels, edges_ns, count, values, known, {0}, processes};
    memset(values, 0, count * sizeof *values);
    store_each_usage(store, (TimeRange){edges_ns[0], edges_ns[count]}, chart_usage, &chart);
    idmap_clear(&chart.ids);
    for (guint i = 0; i < processes->len; i++)
        extend_level(&chart, &g_array_index(processes, ProcessLevel, i), count);

    const TimeRange scanned = {store_span(store).from_ns, store_usage_end_ns(store)};
    for (size_t i = 0; i < count; i++) {
        const uint64_t length_ns =
            range_length_ns(range_intersect((TimeRange){edges_ns[i], edges_ns[i + 1]}, scanned));
        if (!known[i] || length_ns == 0)
            values[i] = NAN;
        else if (!levels)
            values[i] *= (key == PROCESS_KEY_CPU ? 100 : (double)NS_PER_S) / (double)length_ns;
    }
}

#include "drilltop/query/leaders.h"

#include "drilltop/base/compare.h"
#include "drilltop/query/hotspots.h"

#define LEADERS_NAMED 3
/* One with less than this share of the first one's amount is not named. */
#define LEAST_SHARE 0.01
/* A process counts as short-lived if it was born in the window, or at most this long before. */
#define BIRTH_SLACK_NS NS_PER_S
#define MIXED_NAME "[short-lived]"
/* Processes and disks are read at different moments, so their sums differ by this much anyway. */
#define WRITE_SLACK_FACTOR 1.25
#define WRITE_SLACK_BYTES (1 << 20)

typedef enum {
    ADD_ALL,
    ADD_CONCURRENT, /* for memory, which those that have exited no longer hold */
} Addition;

typedef struct {
    uint64_t time_ns;
    double change;
} LevelChange;

static gint earliest_first(gconstpointer a, gconstpointer b)
{
    const LevelChange *left = a;
    const LevelChange *right = b;
    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    return (left->change > right->change) - (left->change < right->change);
}

DEFINE_DESCENDING(largest_first, Leader, item.amount)

static gint by_name_then_largest(gconstpointer a, gconstpointer b)
{
    const int order = strcmp(((const Leader *)a)->name, ((const Leader *)b)->name);
    return order != 0 ? order : largest_first(a, b);
}

/* One leader for them all, with the name and pid of the first. */
static Leader merge(const Leader *members, size_t count, Addition addition)
{
    Leader sum = {members[0].name, members[0].pid};
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(LevelChange));
    for (const Leader *member = members; member < members + count; member++) {
        sum.count += member->count;
        sum.life = range_union(sum.life, member->life);
        const LevelChange both[] = {
            {member->life.from_ns, member->amount},
            {MAX(member->life.to_ns, member->life.from_ns + 1), -member->amount}};
        g_array_append_vals(steps, both, addition == ADD_CONCURRENT ? 2 : 1);
    }
    g_array_sort(steps, earliest_first);
    double level = 0;
    for (guint i = 0; i < steps->len; i++) {
        level += g_array_index(steps, LevelChange, i).change;
        sum.amount = MAX(sum.amount, level);
    }
    return sum;
}

/*
 * Adds processes of one name as one leader. The first, which is the largest, stays apart if it
 * outweighs the rest.
 */
static void add_namesakes(GArray *leaders, const Leader *members, size_t count, Addition addition)
{
    const Leader all = merge(members, count, addition);
    if (count == 1 || 2 * members[0].amount <= all.amount) {
        g_array_append_val(leaders, all);
        return;
    }
    const Leader apart[] = {members[0], merge(members + 1, count - 1, addition)};
    g_array_append_vals(leaders, apart, G_N_ELEMENTS(apart));
}

static bool is_short_lived(const Leader *leader, TimeRange window)
{
    return leader->life.from_ns + BIRTH_SLACK_NS >= window.from_ns;
}

static GArray *merge_namesakes(const GArray *processes, TimeRange window, Addition addition)
{
    GArray *leaders = g_array_new(false, false, sizeof(Leader));
    g_autoptr(GArray) brief = g_array_new(false, false, sizeof(Leader));
    for (guint i = 0; i < processes->len; i++) {
        const Leader *process = &g_array_index(processes, Leader, i);
        if (process->amount > 0)
            g_array_append_vals(is_short_lived(process, window) ? brief : leaders, process, 1);
    }
    g_array_sort(brief, by_name_then_largest);
    const Leader *sorted = (const void *)brief->data;
    for (guint first = 0, end = 0; first < brief->len; first = end) {
        while (end < brief->len && strcmp(sorted[end].name, sorted[first].name) == 0)
            end++;
        add_namesakes(leaders, &sorted[first], end - first, addition);
    }
    g_array_sort(leaders, largest_first);
    return leaders;
}

static GArray *choose(const GArray *processes, TimeRange window, Addition addition)
{
    GArray *leaders = merge_namesakes(processes, window, addition);
    g_autoptr(GArray) unnamed = g_array_new(false, false, sizeof(Leader));
    for (guint i = LEADERS_NAMED; i < leaders->len; i++)
        if (is_short_lived(&g_array_index(leaders, Leader, i), window))
            g_array_append_val(unnamed, g_array_index(leaders, Leader, i));
    g_array_set_size(leaders, MIN(leaders->len, LEADERS_NAMED));
    if (unnamed->len == 0)
        return leaders;
    Leader mixed = merge((const void *)unnamed->data, unnamed->len, addition);
    mixed.name = MIXED_NAME;
    if (mixed.amount > g_array_index(leaders, Leader, LEADERS_NAMED - 1).amount) {
        g_array_append_val(leaders, mixed);
        g_array_sort(leaders, largest_first);
    }
    return leaders;
}

GArray *leaders_of_samples(const Tally *tally, TimeRange window)
{
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_PROCESS);
    g_autoptr(GArray) processes = g_array_new(false, false, sizeof(Leader));
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        const TimeRange life = {row->task->start_ns, UINT64_MAX};
        const Leader process = {row->task->process_name, row->task->pid, 1, (double)row->self,
                                life};
        g_array_append_val(processes, process);
    }
    return choose(processes, window, ADD_ALL);
}

void leaders_append(GString *text, const GArray *leaders, double total)
{
    for (guint i = 0; i < leaders->len; i++) {
        const Leader *leader = &g_array_index(leaders, Leader, i);
        if (i > 0 &&
            leader->amount < LEAST_SHARE * MAX(total, g_array_index(leaders, Leader, 0).amount))
            break;
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", leader->name);
        if (leader->count > 1)
            g_string_append_printf(text, " [%s processes]", unit_format_exact(leader->count).text);
        else if (leader->pid != 0)
            g_string_append_printf(text, " %d", leader->pid);
        if (total > 0)
            g_string_append_printf(text, " (%.0f%%)", 100 * leader->amount / total);
        else
            g_string_append_printf(text, " (%s)",
                                   unit_format(UNIT_BYTES, leader->amount, true).text);
    }
}

typedef double (*Measure)(const Usage *usage);

static double growth_bytes(const Usage *usage)
{
    return (double)usage->growth_bytes;
}

static double read_bytes(const Usage *usage)
{
    return (double)usage->amounts[AMOUNT_READ_BYTES];
}

static double written_bytes(const Usage *usage)
{
    return (double)usage_written_bytes(usage);
}

static double io_bytes(const Usage *usage)
{
    return read_bytes(usage) + written_bytes(usage);
}

/* Appends a clause of `words` and the leaders, if there are any. */
static void append_clause(GString *text, const char *words, const ProcessTable *table,
                          Measure measure, double total)
{
    g_autoptr(GArray) processes = g_array_new(false, false, sizeof(Leader));
    for (guint i = 0; i < table->rows->len; i++) {
        const ProcessRow *row = &g_array_index(table->rows, ProcessRow, i);
        const bool exited = (row->usage.flags & USAGE_EXITED) != 0;
        const TimeRange life = {row->task.pid != 0 ? row->task.start_ns : row->usage.range.from_ns,
                                exited ? row->usage.range.to_ns : UINT64_MAX};
        const Leader process = {row->task.process_name, row->task.pid, row->count,
                                measure(&row->usage), life};
        g_array_append_val(processes, process);
    }
    g_autoptr(GArray) leaders =
        choose(processes, table->window, measure == growth_bytes ? ADD_CONCURRENT : ADD_ALL);
    /* Where the kernel writes back old pages, those who happen to do a little I/O are no cause. */
    const double least = measure != growth_bytes ? LEAST_SHARE * table->disk_written_bytes : 0;
    if (leaders->len == 0 || g_array_index(leaders, Leader, 0).amount < least)
        return;
    g_string_append_printf(text, "%s%s ", text->len > 0 ? "; " : "", words);
    leaders_append(text, leaders, total);
}

/*
 * The kernel charges a process as it dirties pages. They may be written much later, in part (one
 * byte dirties a whole large folio) or never (another process deletes the file). So those figures
 * count as disk I/O only if the disks wrote about as much.
 */
static void append_io(GString *text, const ProcessTable *table)
{
    if (!(table->dirtied_bytes >
          table->disk_written_bytes * WRITE_SLACK_FACTOR + WRITE_SLACK_BYTES)) {
        append_clause(text, "disk I/O by", table, io_bytes, 0);
        return;
    }
    append_clause(text, "disk reads by", table, read_bytes, 0);
    g_autofree char *words =
        g_strdup_printf("disks wrote %s; more was dirtied in the cache by",
                        unit_format(UNIT_BYTES, table->disk_written_bytes, true).text);
    append_clause(text, words, table, written_bytes, table->dirtied_bytes);
}

char *leaders_describe(const ProcessTable *table, ProcessKey key)
{
    GString *text = g_string_new(NULL);
    if (key == PROCESS_KEY_IO)
        append_io(text, table);
    else
        append_clause(text, "growth of", table, growth_bytes, 0);
    return g_string_free(text, text->len == 0);
}

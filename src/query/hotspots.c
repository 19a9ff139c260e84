#include "drilltop/query/hotspots.h"

#include "sums.h"

static const char *const GROUP_NAMES[GROUP_COUNT] = {
    [GROUP_FUNCTION] = "function", [GROUP_MODULE] = "module", [GROUP_PROCESS] = "process",
    [GROUP_THREAD] = "thread",     [GROUP_CPU] = "cpu",       [GROUP_CGROUP] = "cgroup",
    [GROUP_LINE] = "line",
};

const char *group_name(GroupBy group)
{
    return GROUP_NAMES[group];
}

static Hotspot *row_at(GArray *rows, uint32_t index)
{
    return &g_array_index(rows, Hotspot, index);
}

static void add_amount(Hotspot *row, Amount amount)
{
    row->self += amount.weight;
    row->samples += amount.samples;
    row->variance += amount.squares;
}

/* Which process a node or a row belongs to: the one with the best claim so far. */
typedef struct {
    const TallyTask *task;
    uint64_t claim;
    bool shared;
} Owner;

static void offer(Owner *owner, Owner other)
{
    if (other.task == NULL)
        return;
    const bool shared = owner->shared || other.shared ||
                        (owner->task != NULL && owner->task->process != other.task->process);
    /* Offers come in another order from sums or from a cut, so that must not settle a tie. */
    if (owner->task == NULL || other.claim > owner->claim ||
        (other.claim == owner->claim && other.task->task.pid < owner->task->task.pid))
        *owner = other;
    owner->shared = shared;
}

/* Gives each row its `self` and its process. `keys` maps functions to rows. */
static void attribute(const Tally *tally, const uint32_t *keys, GArray *rows)
{
    const CallTree *tree = tally->tree;
    g_autofree Owner *node_owners = g_new0(Owner, tree->count);
    g_autofree Owner *row_owners = g_new0(Owner, rows->len);
    g_autofree uint64_t *claims = g_new0(uint64_t, tally->shares->len + 1);
    g_auto(IdMap) claim_ids = {0};
    for (guint i = 0; i < tally->shares->len; i++) {
        const Share *share = &g_array_index(tally->shares, Share, i);
        const TallyTask *task = &g_array_index(tally->tasks, TallyTask, share->process);
        const uint32_t row = keys[tree->nodes[share->node].function->index];
        add_amount(row_at(rows, row), share->amount);
        uint64_t *claim =
            &claims[idmap_intern(&claim_ids, row, task->process, claim_ids.count + 1)];
        *claim += share->amount.weight;
        offer(&row_owners[row], (Owner){task, *claim, false});
        offer(&node_owners[share->node], (Owner){task, share->amount.weight, false});
    }
    for (uint32_t at = tree->count - 1; at != CALL_ROOT; at--) {
        const uint32_t row = keys[tree->nodes[at].function->index];
        Owner caller = node_owners[at];
        offer(&node_owners[tree->nodes[at].parent], caller);
        caller.claim = row_at(rows, row)->self > 0 ? 0 : caller.claim;
        offer(&row_owners[row], caller);
    }
    for (guint row = 0; row < rows->len; row++) {
        row_at(rows, row)->task = &row_owners[row].task->task;
        row_at(rows, row)->shared = row_owners[row].shared;
    }
}

static void list_code(const Tally *tally, GroupBy group, GArray *rows)
{
    g_autofree uint32_t *keys = g_new(uint32_t, tally->functions->len);
    g_auto(IdMap) modules = {0};
    for (guint i = 0; i < tally->functions->len; i++) {
        const Function *function = g_ptr_array_index(tally->functions, i);
        Hotspot row = {.name = function->module, .module = function->module};
        if (group == GROUP_FUNCTION) {
            row.name = function->name;
            row.function = function;
            row.total = g_array_index(tally->function_totals, uint64_t, i);
            keys[i] = i;
        } else {
            keys[i] = idmap_intern(&modules, (uintptr_t)function->module, 0, rows->len + 1) - 1;
        }
        if (keys[i] == rows->len)
            g_array_append_val(rows, row);
    }
    attribute(tally, keys, rows);
    if (group == GROUP_FUNCTION)
        return;

    g_autofree uint64_t *totals = g_new0(uint64_t, rows->len);
    sums_count_once(tally->tree, keys, rows->len, totals, NULL);
    for (guint row = rows->len; row-- > 0;) {
        row_at(rows, row)->total = totals[row];
        /* The marker of truncated stacks is in no module. */
        if (*row_at(rows, row)->name == '\0' && row_at(rows, row)->self == 0)
            g_array_remove_index_fast(rows, row);
    }
}

static void list_tasks(const Tally *tally, GroupBy group, GArray *rows)
{
    g_auto(IdMap) ids = {0};
    for (guint i = 0; i < tally->tasks->len; i++) {
        const TallyTask *entry = &g_array_index(tally->tasks, TallyTask, i);
        const Task *task = &entry->task;
        const uint64_t key = group == GROUP_CGROUP ? (uintptr_t)task->cgroup : entry->process;
        const uint32_t tid = group == GROUP_THREAD ? (uint32_t)task->tid : 0;
        const uint32_t id = idmap_intern(&ids, key, tid, rows->len + 1);
        if (id > rows->len)
            g_array_append_vals(rows, &(Hotspot){.module = ""}, 1);

        /* Later tasks win, so a thread goes by the name that it gave itself after starting. */
        Hotspot *row = row_at(rows, id - 1);
        row->task = group == GROUP_CGROUP ? NULL : task;
        row->name = group == GROUP_CGROUP   ? task->cgroup
                    : group == GROUP_THREAD ? task->thread_name
                                            : task->process_name;
        add_amount(row, entry->amount);
        row->total = row->self;
    }
}

static void list_cpus(const Tally *tally, GArray *rows)
{
    for (guint slot = 0; slot < tally->cpus->len; slot++) {
        const Amount amount = g_array_index(tally->cpus, Amount, slot);
        if (amount.samples == 0)
            continue;
        g_autofree char *name = slot > 0 ? g_strdup_printf("%u", slot - 1) : g_strdup("[unknown]");
        Hotspot row = {.name = g_string_chunk_insert_const(tally->strings, name),
                       .module = "",
                       .cpu = slot > 0 ? slot - 1 : SAMPLE_NO_CPU,
                       .total = amount.weight};
        add_amount(&row, amount);
        g_array_append_val(rows, row);
    }
}

static gint compare_rows(gconstpointer left, gconstpointer right)
{
    const Hotspot *a = left;
    const Hotspot *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    const int by_name = strcmp(a->name, b->name);
    return by_name != 0 ? by_name : strcmp(a->module, b->module);
}

GArray *hotspots_list(const Tally *tally, GroupBy group)
{
    g_assert(group == GROUP_FUNCTION || group == GROUP_LINE || tally_serves(tally, group));
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Hotspot));
    if (group == GROUP_FUNCTION || group == GROUP_LINE)
        list_code(tally, GROUP_FUNCTION, rows);
    else if (group == GROUP_MODULE)
        list_code(tally, group, rows);
    else if (group == GROUP_CPU)
        list_cpus(tally, rows);
    else
        list_tasks(tally, group, rows);
    g_array_sort(rows, compare_rows);
    return rows;
}

GArray *hotspots_list_busy(const Tally *tally, GroupBy group)
{
    GArray *rows = hotspots_list(tally, group);
    guint count = 0;
    while (count < rows->len && row_at(rows, count)->self > 0)
        count++;
    return g_array_set_size(rows, count);
}

char *hotspot_line_title(const Hotspot *row)
{
    const SourceFrame *place = &row->function->place;
    if (place->file == NULL)
        return g_strdup(row->name);
    return g_strconcat(line_label(place->file, place->line).text, " in ", place->function, NULL);
}

void hotspot_narrow(const Hotspot *row, GroupBy group, Filter *filter)
{
    if (group == GROUP_FUNCTION) {
        filter_by_function(filter, row->name, row->module);
    } else if (group == GROUP_LINE) {
        filter_by_function(filter, row->function->place.function, row->module);
        filter->line = row->name;
    } else if (group == GROUP_MODULE) {
        filter->module = row->name;
    } else if (group == GROUP_CPU) {
        filter->cpu = (int32_t)row->cpu;
    } else if (group == GROUP_CGROUP) {
        filter->cgroup = row->name;
    } else {
        filter->pid = row->task->pid;
        filter->process_start_ns = row->task->start_ns;
        filter->process = row->task->process_name;
        if (group == GROUP_THREAD)
            filter->tid = row->task->tid;
    }
}

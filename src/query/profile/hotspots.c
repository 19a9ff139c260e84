#include "drilltop/query/hotspots.h"

#include "tally_private.h"

#define FETCH_AHEAD 8
#define CALLS_BETWEEN_CHECKS 16384

static const char *const GROUP_NAMES[GROUP_COUNT] = {
    [GROUP_FUNCTION] = "function", [GROUP_MODULE] = "module", [GROUP_PROCESS] = "process",
    [GROUP_THREAD] = "thread",     [GROUP_CPU] = "cpu",       [GROUP_CGROUP] = "cgroup",
    [GROUP_LINE] = "line",         [GROUP_LABEL] = "label",
};

const char *group_name(GroupBy group, const Tally *tally)
{
    return group == GROUP_LABEL && tally != NULL ? tally->label : GROUP_NAMES[group];
}

const char *group_next_label(const Profile *profile, const char *label)
{
    const ProfileLabel *next;
    uint32_t index = label != NULL ? (uint32_t)(profile_find_label(profile, label) + 1) : 0;
    while ((next = profile_label(profile, index++)) != NULL)
        if ((next->flags & (LABEL_HIDDEN | LABEL_MANY_VALUES)) == 0)
            return next->name;
    return NULL;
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

static bool is_interrupted(const Store *store)
{
    return store != NULL && store_interrupted(store);
}

/* The process that a call or a row is shown under: the one with the most weight in it so far. */
typedef struct {
    uint64_t weight;
    uint32_t process; /* its first task plus one; 0 for none */
    bool shared;
} Owner;

static inline void consider_owner(const TallyTask *tasks, Owner *owner, Owner other)
{
    if (other.process == 0)
        return;
    const bool rival = owner->process != 0 && owner->process != other.process;
    const bool shared = owner->shared || other.shared || rival;
    /* A tie goes to the lower pid, since rollups and cuts change the order of the calls. */
    if (owner->process == 0 || other.weight > owner->weight ||
        (rival && other.weight == owner->weight &&
         tasks[other.process - 1].task.pid < tasks[owner->process - 1].task.pid))
        *owner = other;
    owner->shared = shared;
}

/* A row's owner so far. The first process's weight is kept here, since most rows have only one. */
typedef struct {
    Owner owner;
    uint64_t first_weight;
    uint32_t first_process; /* plus one */
    bool has_self;
} RowOwner;

typedef struct {
    const TallyTask *tasks;
    RowOwner *row_owners;
    IdMap weight_ids;
    uint64_t *weights; /* of the other processes */
} Attribution;

/* Adds each process's weight in a call to the row. Returns the call's own owner. */
static inline Owner add_shares(Attribution *state, const Trie *trie, uint32_t call, uint32_t row)
{
    RowOwner *row_owner = &state->row_owners[row];
    Owner owner = {0};
    for (uint32_t at = trie->calls[call].first_share; at != 0; at = trie->shares[at].process.next) {
        const uint32_t process = trie->shares[at].process.key + 1;
        row_owner->first_process =
            row_owner->first_process != 0 ? row_owner->first_process : process;
        uint64_t *weight = process == row_owner->first_process
                               ? &row_owner->first_weight
                               : &state->weights[idmap_number(&state->weight_ids, row, process)];
        *weight += trie->shares[at].weight;
        consider_owner(state->tasks, &row_owner->owner, (Owner){*weight, process});
        consider_owner(state->tasks, &owner, (Owner){trie->shares[at].weight, process});
    }
    return owner;
}

/*
 * Sets each row's process: that with most of its `self` or, if it has none, of its callees. `keys`
 * maps functions to rows.
 */
static void attribute(const Tally *tally, const uint32_t *keys, GArray *rows, const Store *store)
{
    const Trie *trie = &tally->trie;
    const TallyTask *tasks = (const void *)tally->tasks->data;
    g_autofree RowOwner *row_owners = g_new(RowOwner, rows->len);
    for (guint row = 0; row < rows->len; row++)
        row_owners[row] = (RowOwner){.has_self = row_at(rows, row)->self > 0};
    g_autofree uint64_t *weights = g_new0(uint64_t, trie->share_table.count);
    Attribution state = {tasks, row_owners, {0}, weights};

    g_autofree Owner *path = g_new(Owner, trie_count(trie));
    Owner *deepest = path;
    *deepest = (Owner){0};
    for (TrieWalk walk = {0}; trie_step(trie, &walk);) {
        const uint32_t row = keys[trie->calls[walk.at].function.key];
        if (!walk.leaving) {
            if (walk.at % CALLS_BETWEEN_CHECKS == 0 && is_interrupted(store))
                break;
            const TrieCall *coming = &trie->calls[MIN(walk.at + FETCH_AHEAD, trie_count(trie) - 1)];
            __builtin_prefetch(&row_owners[keys[coming->function.key]], 1);
            *++deepest = add_shares(&state, trie, walk.at, row);
            continue;
        }
        Owner caller = *deepest--;
        consider_owner(tasks, deepest, caller);
        caller.weight = row_owners[row].has_self ? 0 : caller.weight;
        consider_owner(tasks, &row_owners[row].owner, caller);
    }
    idmap_clear(&state.weight_ids);
    for (guint row = 0; row < rows->len; row++) {
        /* Only an interruption leaves a function without an owner. */
        row_at(rows, row)->task = &tasks[MAX(row_owners[row].owner.process, 1) - 1].task;
        row_at(rows, row)->shared = row_owners[row].owner.shared;
    }
}

static void list_code(const Tally *tally, GroupBy group, GArray *rows, const Store *store)
{
    g_autofree uint32_t *keys = g_new(uint32_t, tally->functions->len);
    g_auto(IdMap) modules = {0};
    for (guint i = 0; i < tally->functions->len; i++) {
        const Function *function = g_ptr_array_index(tally->functions, i);
        const FunctionSums *sums = &g_array_index(tally->function_sums, FunctionSums, i);
        Hotspot row = {.name = function->module, .module = function->module};
        if (group == GROUP_FUNCTION) {
            row.name = function->name;
            row.function = function;
            row.total = sums->total;
            keys[i] = i;
        } else {
            keys[i] = idmap_intern(&modules, (uintptr_t)function->module, 0, rows->len + 1) - 1;
        }
        if (keys[i] == rows->len)
            g_array_append_val(rows, row);
        add_amount(row_at(rows, keys[i]), sums->self);
    }
    attribute(tally, keys, rows, store);
    if (group == GROUP_FUNCTION || is_interrupted(store))
        return;

    g_autofree KeyTotal *totals = trie_total(&tally->trie, keys, rows->len);
    for (guint row = rows->len; row-- > 0;) {
        row_at(rows, row)->total = totals[row].total;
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
        if (entry->amount.samples == 0)
            continue;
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

static void list_label_values(const Tally *tally, GArray *rows)
{
    for (guint i = 0; i < tally->label_sums->len; i++) {
        const LabelSums *sums = &g_array_index(tally->label_sums, LabelSums, i);
        Hotspot row = {sums->text, "", .label = tally->label, .total = sums->amount.weight};
        if (sums->task != 0)
            row.task = &g_array_index(tally->tasks, TallyTask, sums->task - 1).task;
        add_amount(&row, sums->amount);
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

static GArray *list(const Tally *tally, GroupBy group, const Store *store)
{
    g_assert(group == GROUP_FUNCTION || group == GROUP_LINE || tally_serves(tally, group));
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Hotspot));
    if (group == GROUP_FUNCTION || group == GROUP_LINE || group == GROUP_MODULE)
        list_code(tally, group == GROUP_LINE ? GROUP_FUNCTION : group, rows, store);
    else if (group == GROUP_CPU)
        list_cpus(tally, rows);
    else if (group == GROUP_LABEL)
        list_label_values(tally, rows);
    else
        list_tasks(tally, group, rows);
    if (is_interrupted(store))
        g_clear_pointer(&rows, g_array_unref);
    else
        g_array_sort(rows, compare_rows);
    return rows;
}

GArray *hotspots_list(const Tally *tally, GroupBy group)
{
    return list(tally, group, NULL);
}

GArray *hotspots_list_with_self(const Tally *tally, GroupBy group, const Store *store)
{
    GArray *rows = list(tally, group, store);
    if (rows == NULL)
        return NULL;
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
    return g_strconcat(line_text(place->file, place->line).text, " in ", place->function, NULL);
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
    } else if (group == GROUP_LABEL) {
        filter_add_label(filter, (LabelFilter){row->label, row->name,
                                               .tid = row->task != NULL ? row->task->tid : 0});
    } else {
        filter->pid = row->task->pid;
        filter->process_start_ns = row->task->start_ns;
        filter->process = row->task->process_name;
        if (group == GROUP_THREAD)
            filter->tid = row->task->tid;
    }
}

/*
 * Adds a query's samples to a tally. For speed, they are first summed by process and by the
 * dictionary's own stack ids (pairs.h). Only the pairs that occur are then translated into
 * functions (translator.h) and added to the trie. Where the store has a rollup, it is read in place
 * of the samples.
 */
#include "tally_private.h"

#include "../filter/labels.h"
#include "../filter/matcher.h"
#include "../scan/scan.h"
#include "drilltop/base/bulk.h"
#include "pairs.h"
#include "translator.h"

#define MAX_CPUS 65536
#define FETCH_AHEAD 24
#define BATCH_PAIRS 1024

typedef struct {
    Tally *tally;
    const Store *store;
    Matcher matcher;
    Translator translator;
    IdMap task_keys, task_ids, process_ids;
    int32_t label; /* the index of the one that the tally is grouped by, or -1 */
    IdMap label_rows;
    GString *scratch;
    uint32_t path[STACK_MAX_DEPTH + 1];

    /* For the current dictionary. */
    PairTable pairs;
    Amount *leaves;     /* by frame, of the stacks that end in it */
    uint32_t *stacks;   /* its call in the tally's trie; 0 until translated */
    uint32_t *tasks;    /* the tally's index plus one */
    IdMap label_values; /* to the index in the tally's `label_sums` plus one */
} Aggregator;

static void begin_tasks(const Dictionary *dictionary, void *user)
{
    Aggregator *aggregator = user;
    matcher_begin(&aggregator->matcher, dictionary);
    aggregator->tasks = g_new0(uint32_t, dictionary_task_count(dictionary));
}

static void end_tasks(void *user)
{
    g_free(((Aggregator *)user)->tasks);
}

static void begin_dictionary(const Dictionary *dictionary, void *user)
{
    Aggregator *aggregator = user;
    begin_tasks(dictionary, aggregator);
    pairs_begin(&aggregator->pairs, dictionary);
    aggregator->leaves = g_new0(Amount, dictionary_frame_count(dictionary));
    translator_begin(&aggregator->translator, dictionary);
}

static void take_leaves(Aggregator *aggregator)
{
    Tally *tally = aggregator->tally;
    const uint32_t count = dictionary_frame_count(aggregator->matcher.dictionary);
    for (uint32_t frame = 0; frame < count; frame++) {
        const Amount amount = aggregator->leaves[frame];
        if (amount.samples == 0)
            continue;
        const uint32_t function = translator_innermost(&aggregator->translator, frame);
        amount_add(&g_array_index(tally->function_sums, FunctionSums, function).self, amount);
        tally->totals.weight += amount.weight;
        tally->totals.samples += amount.samples;
    }
}

static uint32_t translate_stack(Aggregator *aggregator, const StackNode *nodes, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && aggregator->stacks[stack] == 0; stack = nodes[stack].parent)
        aggregator->path[depth++] = stack;
    uint32_t call = aggregator->stacks[stack];
    while (depth-- > 0) {
        stack = aggregator->path[depth];
        call = translator_descend(&aggregator->translator, call, nodes[stack].frame);
        aggregator->stacks[stack] = call;
    }
    return call;
}

static void translate_task(Aggregator *aggregator, uint32_t id)
{
    Tally *tally = aggregator->tally;
    const Task *found = dictionary_task(aggregator->matcher.dictionary, id);
    Task task = *found;
    task.process_name = tally_keep(tally, found->process_name);
    task.thread_name = tally_keep(tally, found->thread_name);
    task.cgroup = tally_keep(tally, found->cgroup);
    task.user = task.command = "";

    /* Identifies a task across dictionaries. An exec keeps the pid, so the name is part of the key.
     */
    IdMap *ids = &aggregator->task_keys;
    const uint32_t life = idmap_number(ids, task.start_ns, (uint32_t)task.pid);
    const uint32_t process = idmap_number(ids, (uintptr_t)task.process_name, ~life);
    const uint32_t thread = idmap_number(ids, ~(uint64_t)(uint32_t)task.tid, ~process);
    const uint32_t named = idmap_number(ids, (uintptr_t)task.thread_name, ~thread);
    const uint32_t fresh = tally->tasks->len + 1;
    aggregator->tasks[id] =
        idmap_intern(&aggregator->task_ids, (uintptr_t)task.cgroup, named, fresh);
    if (aggregator->tasks[id] == fresh) {
        const uint32_t first = idmap_intern(&aggregator->process_ids, 0, process, fresh) - 1;
        g_array_append_vals(tally->tasks, &(TallyTask){task, first, {0}}, 1);
    }
}

static void take_pairs(Aggregator *aggregator, const Pair *pairs, size_t count)
{
    const StackNode *nodes = aggregator->pairs.nodes;
    for (size_t i = 0; i < count; i++) {
        const uint32_t far = pairs[MIN(i + FETCH_AHEAD, count - 1)].stack;
        const uint32_t near = pairs[MIN(i + FETCH_AHEAD / 2, count - 1)].stack;
        __builtin_prefetch(&nodes[far]);
        __builtin_prefetch(&aggregator->stacks[far], 1);
        __builtin_prefetch(&aggregator->translator.frames[nodes[near].frame]);
        const uint32_t call = translate_stack(aggregator, nodes, pairs[i].stack);
        if (pairs[i].process != PAIR_NO_PROCESS)
            trie_add(&aggregator->tally->trie, call, pairs[i].process, pairs[i].weight);
    }
}

static void take_stacks(Aggregator *aggregator)
{
    const size_t count = pairs_finish(&aggregator->pairs);
    trie_reserve(&aggregator->tally->trie, count);
    aggregator->stacks = bulk_new0(aggregator->pairs.stack_count, sizeof(uint32_t));
    for (size_t first = 0; first < count && !store_interrupted(aggregator->store);
         first += BATCH_PAIRS) {
        Pair pairs[BATCH_PAIRS];
        pairs_take(&aggregator->pairs, first, MIN(count - first, BATCH_PAIRS), pairs);
        take_pairs(aggregator, pairs, MIN(count - first, BATCH_PAIRS));
    }
    free(aggregator->stacks);
}

static void end_dictionary(void *user)
{
    Aggregator *aggregator = user;
    if (!store_interrupted(aggregator->store)) {
        take_leaves(aggregator);
        take_stacks(aggregator);
    }
    pairs_clear(&aggregator->pairs);
    translator_end(&aggregator->translator);
    g_free(aggregator->leaves);
    idmap_clear(&aggregator->label_values);
    end_tasks(aggregator);
}

static inline Amount amount_at(const SampleBlock *block, size_t index)
{
    const double weight = (double)block->weight[index];
    if (block->samples == NULL)
        return (Amount){block->weight[index], 1, weight * weight};
    const double spread = (double)block->spread[index];
    const uint64_t samples = MAX(block->samples[index], 1);
    return (Amount){block->weight[index], samples,
                    weight * weight / (double)samples + spread * spread};
}

static inline TallyTask *find_task(Aggregator *aggregator, uint32_t id)
{
    if (aggregator->tasks[id] == 0)
        translate_task(aggregator, id);
    return &g_array_index(aggregator->tally->tasks, TallyTask, aggregator->tasks[id] - 1);
}

static inline void count_cpu(Tally *tally, uint64_t cpu, Amount amount)
{
    const guint slot = cpu < MAX_CPUS ? (guint)cpu + 1 : 0;
    if (slot >= tally->cpus->len)
        g_array_set_size(tally->cpus, slot + 1);
    amount_add(&g_array_index(tally->cpus, Amount, slot), amount);
}

static inline void count_stack(Aggregator *aggregator, uint32_t process, uint32_t stack,
                               Amount amount)
{
    stack = stack == STACK_ROOT ? STACK_MISSING : stack;
    const PairCell *cell = pairs_add(&aggregator->pairs, (Pair){process, stack, amount.weight});
    amount_add(&aggregator->leaves[cell->frame], amount);
    if (cell->truncated)
        aggregator->tally->totals.truncated += amount.samples;
}

/*
 * Finds the value's row. Values share one if their text, and for tasks their thread, is the same.
 */
static uint32_t translate_label(Aggregator *aggregator, uint64_t value)
{
    Tally *tally = aggregator->tally;
    const Matcher *matcher = &aggregator->matcher;
    const ProfileLabel *label =
        value != 0 ? &matcher->query->profile->labels[aggregator->label] : NULL;
    LabelSums row = {tally_keep(
        tally, label_value_text(label, matcher->dictionary, value, aggregator->scratch))};
    uint32_t thread = 0;
    if (label != NULL && label->type == LABEL_TASK) {
        const TallyTask *task = find_task(aggregator, (uint32_t)value);
        row.task = aggregator->tasks[value];
        thread = idmap_number(&aggregator->task_keys, ~(uint64_t)task->process << 32,
                              (uint32_t)task->task.tid);
    }
    const uint32_t id = idmap_number(&aggregator->label_rows, (uintptr_t)row.text, thread);
    if (id > tally->label_sums->len)
        g_array_append_val(tally->label_sums, row);
    return id;
}

static inline void count_label(Aggregator *aggregator, uint64_t value, Amount amount)
{
    uint32_t id = idmap_find(&aggregator->label_values, value, 0);
    if (id == 0)
        id = idmap_intern(&aggregator->label_values, value, 0, translate_label(aggregator, value));
    amount_add(&g_array_index(aggregator->tally->label_sums, LabelSums, id - 1).amount, amount);
}

static void count_block(const SampleBlock *block, void *user)
{
    Aggregator *aggregator = user;
    Tally *tally = aggregator->tally;
    const PairCell *cells = aggregator->pairs.cells;
    const StackNode *nodes = aggregator->pairs.nodes;
    tally->used_rollups |= block->samples != NULL;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&aggregator->matcher, block, i))
            continue;
        /* Prefetch in two stages: a later row's cell, and what a nearer row's cell points to. */
        const uint64_t near = block->stack[MIN(i + FETCH_AHEAD / 2, block->count - 1)];
        __builtin_prefetch(&cells[block->stack[MIN(i + FETCH_AHEAD, block->count - 1)]], 1);
        __builtin_prefetch(cells[near].process != 0
                               ? (const void *)&aggregator->leaves[cells[near].frame]
                               : &nodes[near]);
        const Amount amount = amount_at(block, i);
        TallyTask *task = find_task(aggregator, (uint32_t)block->task[i]);
        amount_add(&task->amount, amount);
        count_stack(aggregator, task->process, (uint32_t)block->stack[i], amount);
        if (block->thinned[i] != 0)
            tally->totals.thinned += amount.samples;
        if (tally->label != NULL)
            count_label(aggregator, sample_label(block, aggregator->label, i), amount);
        if (block->samples == NULL)
            count_cpu(tally, block->cpu[i], amount);
    }
}

static void count_tasks(const SampleBlock *block, void *user)
{
    Aggregator *aggregator = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&aggregator->matcher, block, i))
            continue;
        const Amount amount = amount_at(block, i);
        amount_add(&find_task(aggregator, (uint32_t)block->task[i])->amount, amount);
        count_cpu(aggregator->tally, block->cpu[i], amount);
    }
}

/*
 * Counts threads and CPUs from the samples after rollups were used, which is quick without stacks.
 * The tasks found so far stay, with no weight, because the trie refers to them.
 */
static void recount_tasks(Aggregator *aggregator, Store *store, const Query *query)
{
    Tally *tally = aggregator->tally;
    for (guint i = 0; i < tally->tasks->len; i++)
        g_array_index(tally->tasks, TallyTask, i).amount = (Amount){0};
    g_array_set_size(tally->cpus, 0);
    idmap_clear(&aggregator->task_ids);
    const SampleVisitor visitor = {begin_tasks, count_tasks, end_tasks, .ignores_stacks = true};
    query_scan(store, query, &visitor, aggregator);
    tally->used_rollups = false;
}

static bool takes_rollups(const Dictionary *rollup_dictionary, void *user)
{
    return matcher_fits_rollup_dictionary(&((const Aggregator *)user)->matcher.query->filter,
                                          rollup_dictionary);
}

void aggregate_samples(Tally *tally, Store *store, const Query *query, GroupBy group)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Aggregator aggregator = {
        .tally = tally,
        .store = store,
        .matcher = {query},
        .label = tally->label != NULL ? profile_find_label(query->profile, tally->label) : -1,
        .scratch = scratch,
        .translator = translator_start(tally),
    };
    /* Rollups know no threads or CPUs, so those are counted in a second pass. */
    const bool recounted = group == GROUP_THREAD || group == GROUP_CPU;
    const bool may_use_rollups = group != GROUP_LINE && matcher_fits_rollups(query) &&
                                 label_is_rolled_up(query->profile, tally->label) &&
                                 (!recounted || matcher_ignores_stacks(query));
    const SampleVisitor visitor = {begin_dictionary, count_block, end_dictionary,
                                   may_use_rollups ? takes_rollups : NULL};
    query_scan(store, query, &visitor, &aggregator);
    if (tally->used_rollups && recounted)
        recount_tasks(&aggregator, store, query);
    matcher_clear(&aggregator.matcher);
    translator_finish(&aggregator.translator);
    idmap_clear(&aggregator.label_rows);
    idmap_clear(&aggregator.task_keys);
    idmap_clear(&aggregator.task_ids);
    idmap_clear(&aggregator.process_ids);
    trie_finish(&tally->trie);
}

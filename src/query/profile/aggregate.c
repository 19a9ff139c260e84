/*
 * Samples are summed by process and by a dictionary's own stack ids first. Only the pairs that
 * occur are then translated into functions. Where the store has a segment's sums, those stand in
 * for its samples.
 */
#include "aggregate.h"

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
} Counter;

static void begin_tasks(const Dictionary *dictionary, void *user)
{
    Counter *counter = user;
    matcher_begin(&counter->matcher, dictionary);
    counter->tasks = g_new0(uint32_t, dictionary_task_count(dictionary));
}

static void end_tasks(void *user)
{
    g_free(((Counter *)user)->tasks);
}

static void begin_dictionary(const Dictionary *dictionary, void *user)
{
    Counter *counter = user;
    begin_tasks(dictionary, counter);
    pairs_begin(&counter->pairs, dictionary);
    counter->leaves = g_new0(Amount, dictionary_frame_count(dictionary));
    translator_begin(&counter->translator, dictionary);
}

static void take_leaves(Counter *counter)
{
    const uint32_t count = dictionary_frame_count(counter->matcher.dictionary);
    for (uint32_t frame = 0; frame < count; frame++) {
        if (counter->leaves[frame].samples == 0)
            continue;
        const uint32_t function = translator_innermost(&counter->translator, frame);
        amount_add(&g_array_index(counter->tally->function_sums, FunctionSums, function).self,
                   counter->leaves[frame]);
    }
}

static uint32_t translate_stack(Counter *counter, const StackNode *nodes, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && counter->stacks[stack] == 0; stack = nodes[stack].parent)
        counter->path[depth++] = stack;
    uint32_t call = counter->stacks[stack];
    while (depth-- > 0) {
        stack = counter->path[depth];
        call = translator_descend(&counter->translator, call, nodes[stack].frame);
        counter->stacks[stack] = call;
    }
    return call;
}

static void translate_task(Counter *counter, uint32_t id)
{
    Tally *tally = counter->tally;
    const Task *found = dictionary_task(counter->matcher.dictionary, id);
    Task task = *found;
    task.process_name = sums_keep(tally, found->process_name);
    task.thread_name = sums_keep(tally, found->thread_name);
    task.cgroup = sums_keep(tally, found->cgroup);
    task.user = task.command = "";

    /* An exec starts a new program under the same pid, so the name is part of the key. */
    IdMap *ids = &counter->task_keys;
    const uint32_t life = idmap_number(ids, task.start_ns, (uint32_t)task.pid);
    const uint32_t process = idmap_number(ids, (uintptr_t)task.process_name, ~life);
    const uint32_t thread = idmap_number(ids, ~(uint64_t)(uint32_t)task.tid, ~process);
    const uint32_t named = idmap_number(ids, (uintptr_t)task.thread_name, ~thread);
    const uint32_t fresh = tally->tasks->len + 1;
    counter->tasks[id] = idmap_intern(&counter->task_ids, (uintptr_t)task.cgroup, named, fresh);
    if (counter->tasks[id] == fresh) {
        const uint32_t first = idmap_intern(&counter->process_ids, 0, process, fresh) - 1;
        g_array_append_vals(tally->tasks, &(TallyTask){task, first, {0}}, 1);
    }
}

static void take_pairs(Counter *counter, const Pair *pairs, size_t count)
{
    const StackNode *nodes = counter->pairs.nodes;
    for (size_t i = 0; i < count; i++) {
        const uint32_t far = pairs[MIN(i + FETCH_AHEAD, count - 1)].stack;
        const uint32_t near = pairs[MIN(i + FETCH_AHEAD / 2, count - 1)].stack;
        __builtin_prefetch(&nodes[far]);
        __builtin_prefetch(&counter->stacks[far], 1);
        __builtin_prefetch(&counter->translator.frames[nodes[near].frame]);
        const uint32_t call = translate_stack(counter, nodes, pairs[i].stack);
        if (pairs[i].process != PAIR_NO_PROCESS)
            trie_add(&counter->tally->trie, call, pairs[i].process, pairs[i].weight);
    }
}

static void take_stacks(Counter *counter)
{
    const size_t count = pairs_finish(&counter->pairs);
    trie_reserve(&counter->tally->trie, count);
    counter->stacks = bulk_new0(counter->pairs.stack_count, sizeof(uint32_t));
    for (size_t first = 0; first < count && !store_interrupted(counter->store);
         first += BATCH_PAIRS) {
        Pair pairs[BATCH_PAIRS];
        pairs_take(&counter->pairs, first, MIN(count - first, BATCH_PAIRS), pairs);
        take_pairs(counter, pairs, MIN(count - first, BATCH_PAIRS));
    }
    free(counter->stacks);
}

static void end_dictionary(void *user)
{
    Counter *counter = user;
    if (!store_interrupted(counter->store)) {
        take_leaves(counter);
        take_stacks(counter);
    }
    pairs_clear(&counter->pairs);
    translator_end(&counter->translator);
    g_free(counter->leaves);
    idmap_clear(&counter->label_values);
    end_tasks(counter);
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

static inline TallyTask *find_task(Counter *counter, uint32_t id)
{
    if (counter->tasks[id] == 0)
        translate_task(counter, id);
    return &g_array_index(counter->tally->tasks, TallyTask, counter->tasks[id] - 1);
}

static inline void count_cpu(Tally *tally, uint64_t cpu, Amount amount)
{
    const guint slot = cpu < MAX_CPUS ? (guint)cpu + 1 : 0;
    if (slot >= tally->cpus->len)
        g_array_set_size(tally->cpus, slot + 1);
    amount_add(&g_array_index(tally->cpus, Amount, slot), amount);
}

static inline void count_stack(Counter *counter, uint32_t process, uint32_t stack, Amount amount)
{
    stack = stack == STACK_ROOT ? STACK_MISSING : stack;
    const PairCell *cell = pairs_add(&counter->pairs, (Pair){process, stack, amount.weight});
    amount_add(&counter->leaves[cell->frame], amount);
    if (cell->truncated)
        counter->tally->totals.truncated += amount.samples;
}

/* Values of different dictionaries are one row if they read the same, and for tasks, are one
 * thread. */
static uint32_t translate_label(Counter *counter, uint64_t value)
{
    Tally *tally = counter->tally;
    const Matcher *matcher = &counter->matcher;
    const ProfileLabel *label =
        value != 0 ? &matcher->query->profile->labels[counter->label] : NULL;
    LabelSums row = {
        sums_keep(tally, label_value_text(label, matcher->dictionary, value, counter->scratch))};
    uint32_t thread = 0;
    if (label != NULL && label->type == LABEL_TASK) {
        const TallyTask *task = find_task(counter, (uint32_t)value);
        row.task = counter->tasks[value];
        thread = idmap_number(&counter->task_keys, ~(uint64_t)task->process << 32,
                              (uint32_t)task->task.tid);
    }
    const uint32_t id = idmap_number(&counter->label_rows, (uintptr_t)row.text, thread);
    if (id > tally->label_sums->len)
        g_array_append_val(tally->label_sums, row);
    return id;
}

static inline void count_label(Counter *counter, uint64_t value, Amount amount)
{
    uint32_t id = idmap_find(&counter->label_values, value, 0);
    if (id == 0)
        id = idmap_intern(&counter->label_values, value, 0, translate_label(counter, value));
    amount_add(&g_array_index(counter->tally->label_sums, LabelSums, id - 1).amount, amount);
}

static void count_block(const SampleBlock *block, void *user)
{
    Counter *counter = user;
    Tally *tally = counter->tally;
    const Matcher matcher = counter->matcher;
    const PairCell *cells = counter->pairs.cells;
    const StackNode *nodes = counter->pairs.nodes;
    tally->summed |= block->samples != NULL;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&matcher, block, i))
            continue;
        /* First a row's cell is fetched, and later what that leads to. */
        const uint64_t near = block->stack[MIN(i + FETCH_AHEAD / 2, block->count - 1)];
        __builtin_prefetch(&cells[block->stack[MIN(i + FETCH_AHEAD, block->count - 1)]], 1);
        __builtin_prefetch(cells[near].process != 0
                               ? (const void *)&counter->leaves[cells[near].frame]
                               : &nodes[near]);
        const Amount amount = amount_at(block, i);
        TallyTask *task = find_task(counter, (uint32_t)block->task[i]);
        amount_add(&task->amount, amount);
        count_stack(counter, task->process, (uint32_t)block->stack[i], amount);
        if (block->thinned[i] != 0)
            tally->totals.thinned += amount.samples;
        if (tally->label != NULL)
            count_label(counter, sample_label(block, counter->label, i), amount);
        if (block->samples == NULL)
            count_cpu(tally, block->cpu[i], amount);
    }
}

static void count_tasks(const SampleBlock *block, void *user)
{
    Counter *counter = user;
    const Matcher matcher = counter->matcher;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&matcher, block, i))
            continue;
        const Amount amount = amount_at(block, i);
        amount_add(&find_task(counter, (uint32_t)block->task[i])->amount, amount);
        count_cpu(counter->tally, block->cpu[i], amount);
    }
}

/*
 * Counts threads and CPUs afresh from the samples, which is quick without their stacks. The tasks
 * so far stay behind, empty, since processes are known by them.
 */
static void recount_tasks(Counter *counter, Store *store, const Query *query)
{
    Tally *tally = counter->tally;
    for (guint i = 0; i < tally->tasks->len; i++)
        g_array_index(tally->tasks, TallyTask, i).amount = (Amount){0};
    g_array_set_size(tally->cpus, 0);
    idmap_clear(&counter->task_ids);
    const SampleVisitor visitor = {begin_tasks, count_tasks, end_tasks, .ignores_stacks = true};
    query_scan(store, query, &visitor, counter);
    tally->summed = false;
}

static void sum_functions(Tally *tally)
{
    for (guint i = 0; i < tally->functions->len; i++) {
        const Amount self = g_array_index(tally->function_sums, FunctionSums, i).self;
        tally->totals.weight += self.weight;
        tally->totals.samples += self.samples;
    }
}

static bool takes_rollups(const Dictionary *rollup_dictionary, void *user)
{
    return matcher_fits_rollup_dictionary(&((const Counter *)user)->matcher.query->filter,
                                          rollup_dictionary);
}

void counter_fill(Tally *tally, Store *store, const Query *query, GroupBy group)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    Counter counter = {
        .tally = tally,
        .store = store,
        .matcher = {query},
        .label = tally->label != NULL ? profile_find_label(query->profile, tally->label) : -1,
        .scratch = scratch,
        .translator = translator_start(tally),
    };
    const bool lacks_group =
        group == GROUP_LINE || (counter.label >= 0 && (query->profile->labels[counter.label].flags &
                                                       LABEL_FEW_VALUES) == 0);
    const bool recounted = group == GROUP_THREAD || group == GROUP_CPU;
    const bool summable = matcher_fits_rollups(query) && !lacks_group &&
                          (!recounted || matcher_ignores_stacks(query));
    const SampleVisitor visitor = {begin_dictionary, count_block, end_dictionary,
                                   summable ? takes_rollups : NULL};
    query_scan(store, query, &visitor, &counter);
    if (tally->summed && recounted)
        recount_tasks(&counter, store, query);
    matcher_clear(&counter.matcher);
    translator_finish(&counter.translator);
    idmap_clear(&counter.label_rows);
    idmap_clear(&counter.task_keys);
    idmap_clear(&counter.task_ids);
    idmap_clear(&counter.process_ids);
    trie_finish(&tally->trie);
    sum_functions(tally);
}

/*
 * Samples are summed by process and by a dictionary's own stack ids first. Only the pairs that
 * occur are then translated into functions. Where the store has a segment's sums, those stand in
 * for its samples.
 */
#include "counter.h"

#include "advice.h"
#include "drilltop/base/bulk.h"
#include "matcher.h"
#include "pairs.h"

#define MAX_CPUS 65536
#define FETCH_AHEAD 24
#define BATCH_PAIRS 1024

/* What a frame shows as. Functions are given by their index plus one. */
typedef struct {
    uint32_t function; /* the outermost; 0 until translated */
    uint32_t inlined;  /* where the others start in `levels` */
} FrameMemo;

typedef struct {
    Tally *tally;
    const Store *store;
    Matcher matcher;
    bool by_line;
    IdMap function_ids, missing_ids, task_keys, task_ids, process_ids;
    GArray *missing; /* by function: its index in the tally's `missing` plus one, or 0 */
    GString *scratch;
    const char *last_module;
    uint32_t path[STACK_MAX_DEPTH + 1];

    /* For the current dictionary. */
    PairTable pairs;
    Amount *leaves;   /* by frame, of the stacks that end in it */
    uint32_t *stacks; /* its call in the tally's trie; 0 until translated */
    FrameMemo *frames;
    uint32_t *tasks;    /* the tally's index plus one */
    GArray *levels;     /* lists of inlined functions that end in 0; the first is empty */
    IdMap known_frames; /* those that are sure to show as one function, to its index plus one */
} Counter;

static uint32_t number_pair(IdMap *ids, uint64_t wide, uint32_t narrow)
{
    return idmap_intern(ids, wide, narrow, ids->count + 1);
}

static const char *keep(const Counter *counter, const char *text)
{
    return g_string_chunk_insert_const(counter->tally->strings, text);
}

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
    counter->frames = g_new0(FrameMemo, dictionary_frame_count(dictionary));
    g_array_set_size(counter->levels, 1);
}

static Function *function_at(const Counter *counter, uint32_t index)
{
    return g_ptr_array_index(counter->tally->functions, index);
}

static uint32_t find_function(Counter *counter, const char *name, const char *module)
{
    GPtrArray *functions = counter->tally->functions;
    const uint32_t module_id = number_pair(&counter->function_ids, (uintptr_t)module, 0);
    const uint32_t id =
        idmap_intern(&counter->function_ids, (uintptr_t)name, module_id, functions->len + 1);
    if (id > functions->len) {
        const Function function = {name, module, functions->len, .inlined = true};
        g_ptr_array_add(functions, g_memdup2(&function, sizeof function));
        g_array_set_size(counter->missing, id);
        g_array_set_size(counter->tally->function_sums, id);
    }
    return id - 1;
}

static uint32_t find_line(Counter *counter, const Frame *frame, uint32_t level,
                          const char *function, const char *module)
{
    const char *name = keep(counter, frame_line_name(frame, level, counter->scratch));
    Function *line = function_at(counter, find_function(counter, name, module));
    const SourceFrame *place =
        level < frame->naming.frame_count ? &frame->naming.frames[level] : NULL;
    line->place = (SourceFrame){.function = function};
    if (place != NULL && place->file != NULL && place->line != 0)
        line->place = (SourceFrame){function, keep(counter, place->file), place->line};
    return line->index;
}

static uint32_t find_missing(Counter *counter, const Frame *frame, const char *module)
{
    GArray *missing = counter->tally->missing;
    const uint32_t id = idmap_intern(&counter->missing_ids, (uintptr_t)module, frame->naming.state,
                                     missing->len + 1);
    if (id > missing->len) {
        g_autofree char *advice = advice_for_missing_name(frame);
        g_array_append_vals(missing, &(MissingNames){module, keep(counter, advice), 0}, 1);
    }
    return id;
}

/* Frames come in runs of one module, which saves hashing its name. */
static const char *keep_module(Counter *counter, const Frame *frame)
{
    const char *name = frame_module_name(frame);
    if (counter->last_module == NULL || strcmp(name, counter->last_module) != 0)
        counter->last_module = keep(counter, name);
    return counter->last_module;
}

static uint32_t name_level(Counter *counter, const Frame *frame, uint32_t level)
{
    const char *module = keep_module(counter, frame);
    const char *name = keep(counter, frame_function_name(frame, level, counter->scratch));
    const uint32_t function = counter->by_line ? find_line(counter, frame, level, name, module)
                                               : find_function(counter, name, module);
    if (frame->naming.frame_count == 0)
        g_array_index(counter->missing, uint32_t, function) = find_missing(counter, frame, module);
    return function;
}

static uint32_t translate_level(Counter *counter, const Frame *frame, uint32_t level)
{
    /* Frames of one function mostly share its name's pointer, which saves hashing the text. */
    const Naming *naming = &frame->naming;
    if (counter->by_line || naming->module != NULL ||
        (naming->frame_count == 0 && naming->function_size == 0))
        return name_level(counter, frame, level);
    const uint64_t name_key = naming->frame_count > 0 ? (uintptr_t)naming->frames[level].function
                                                      : ~naming->function_start;
    const uint32_t module_key = (uint32_t)frame->module->serial << 1 | (naming->frame_count > 0);
    uint32_t known = idmap_find(&counter->known_frames, name_key, module_key);
    if (known == 0)
        known = idmap_intern(&counter->known_frames, name_key, module_key,
                             name_level(counter, frame, level) + 1);
    return known - 1;
}

static void translate_frame(Counter *counter, uint32_t id)
{
    const Frame *frame = dictionary_frame(counter->matcher.dictionary, id);
    const uint32_t count = frame_level_count(frame);
    const uint32_t outermost = translate_level(counter, frame, 0);
    function_at(counter, outermost)->inlined = false;
    counter->frames[id] = (FrameMemo){outermost + 1, count > 1 ? counter->levels->len : 0};
    for (uint32_t level = 1; level < count; level++)
        g_array_append_vals(counter->levels,
                            &(uint32_t){translate_level(counter, frame, level) + 1}, 1);
    if (count > 1)
        g_array_append_vals(counter->levels, &(uint32_t){0}, 1);
}

static inline FrameMemo memo_of(Counter *counter, uint32_t frame)
{
    if (counter->frames[frame].function == 0)
        translate_frame(counter, frame);
    return counter->frames[frame];
}

/* It moves when another frame is translated. */
static inline const uint32_t *inlined_in(const Counter *counter, FrameMemo memo)
{
    return &g_array_index(counter->levels, uint32_t, memo.inlined);
}

static void take_leaves(Counter *counter)
{
    const uint32_t count = dictionary_frame_count(counter->matcher.dictionary);
    for (uint32_t frame = 0; frame < count; frame++) {
        if (counter->leaves[frame].samples == 0)
            continue;
        const FrameMemo memo = memo_of(counter, frame);
        uint32_t innermost = memo.function;
        for (const uint32_t *level = inlined_in(counter, memo); *level != 0; level++)
            innermost = *level;
        amount_add(&g_array_index(counter->tally->function_sums, FunctionSums, innermost - 1).self,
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
        const FrameMemo memo = memo_of(counter, nodes[stack].frame);
        call = trie_child(&counter->tally->trie, call, memo.function - 1);
        for (const uint32_t *level = inlined_in(counter, memo); *level != 0; level++)
            call = trie_child(&counter->tally->trie, call, *level - 1);
        counter->stacks[stack] = call;
    }
    return call;
}

static void translate_task(Counter *counter, uint32_t id)
{
    Tally *tally = counter->tally;
    const Task *found = dictionary_task(counter->matcher.dictionary, id);
    Task task = *found;
    task.process_name = keep(counter, found->process_name);
    task.thread_name = keep(counter, found->thread_name);
    task.cgroup = keep(counter, found->cgroup);
    task.user = task.command = "";

    /* An exec starts a new program under the same pid, so the name is part of the key. */
    IdMap *ids = &counter->task_keys;
    const uint32_t life = number_pair(ids, task.start_ns, (uint32_t)task.pid);
    const uint32_t process = number_pair(ids, (uintptr_t)task.process_name, ~life);
    const uint32_t thread = number_pair(ids, ~(uint64_t)(uint32_t)task.tid, ~process);
    const uint32_t named = number_pair(ids, (uintptr_t)task.thread_name, ~thread);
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
        __builtin_prefetch(&counter->frames[nodes[near].frame]);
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
    idmap_clear(&counter->known_frames);
    g_free(counter->leaves);
    g_free(counter->frames);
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
        if ((block->flags[i] & SAMPLE_THINNED) != 0)
            tally->totals.thinned += amount.samples;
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
    store_scan(store, query->profile, query->window, &visitor, counter);
    tally->summed = false;
}

static void sum_functions(const Counter *counter)
{
    Tally *tally = counter->tally;
    for (guint i = 0; i < tally->functions->len; i++) {
        const Amount self = g_array_index(tally->function_sums, FunctionSums, i).self;
        tally->totals.weight += self.weight;
        tally->totals.samples += self.samples;
        const uint32_t missing = g_array_index(counter->missing, uint32_t, i);
        if (missing != 0)
            g_array_index(tally->missing, MissingNames, missing - 1).weight += self.weight;
    }
}

static bool takes_sums(const Dictionary *outline, void *user)
{
    return matcher_fits_outline(((const Counter *)user)->matcher.filter, outline);
}

void counter_fill(Tally *tally, Store *store, const Query *query, GroupBy group)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) missing = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(GArray) levels = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    Counter counter = {
        .tally = tally,
        .store = store,
        .matcher = {.filter = &query->filter, .window = query->window},
        .by_line = group == GROUP_LINE,
        .missing = missing,
        .scratch = scratch,
        .levels = levels,
    };
    const bool summable = matcher_fits_sums(&query->filter) && group != GROUP_LINE &&
                          (group_is_summed(group) || matcher_ignores_stacks(&query->filter));
    const SampleVisitor visitor = {begin_dictionary, count_block, end_dictionary,
                                   summable ? takes_sums : NULL};
    store_scan(store, query->profile, query->window, &visitor, &counter);
    if (tally->summed && !group_is_summed(group))
        recount_tasks(&counter, store, query);
    matcher_clear(&counter.matcher);
    idmap_clear(&counter.function_ids);
    idmap_clear(&counter.missing_ids);
    idmap_clear(&counter.task_keys);
    idmap_clear(&counter.task_ids);
    idmap_clear(&counter.process_ids);
    trie_finish(&tally->trie);
    sum_functions(&counter);
}

/*
 * Samples are summed by process and by a dictionary's own stack ids first. Only the pairs that
 * occur are then translated into functions. Where the store has a segment's sums, those stand in
 * for its samples.
 */
#include "counter.h"

#include "advice.h"
#include "grower.h"
#include "matcher.h"
#include "pairs.h"

#define MAX_CPUS 65536
#define BATCH_PAIRS 512
#define FETCH_AHEAD 8
#define PAIRS_BETWEEN_CHECKS 8192

/* A node of the tally's tree. */
typedef struct {
    uint32_t share; /* of the first process that was seen there, plus one */
    bool truncated;
} NodeMemo;

typedef struct {
    Tally *tally;
    const Store *store;
    Matcher matcher;
    Grower grower;
    bool by_line;
    IdMap function_ids, missing_ids, task_keys, task_ids, other_shares;
    GArray *nodes;
    GArray *missing; /* by function: its index in the tally's `missing` plus one, or 0 */
    GString *scratch;
    uint32_t path[STACK_MAX_DEPTH + 1];

    /* For the current dictionary. */
    PairTable pairs;
    uint32_t *stacks; /* its node in the tally's tree; 0 until translated */
    uint32_t *frames; /* where its functions start in `levels`, plus one; 0 until translated */
    uint32_t *tasks;  /* the tally's index plus one */
    GPtrArray *levels;
    IdMap known_frames; /* those that are sure to show as one function, to its index plus one */
} Counter;

static const char *keep(const Counter *counter, const char *text)
{
    return g_string_chunk_insert_const(counter->tally->strings, text);
}

static void begin_dictionary(const Dictionary *dictionary, void *user)
{
    Counter *counter = user;
    matcher_begin(&counter->matcher, dictionary);
    counter->stacks = g_new0(uint32_t, dictionary_stack_count(dictionary));
    counter->frames = g_new0(uint32_t, dictionary_frame_count(dictionary));
    counter->tasks = g_new0(uint32_t, dictionary_task_count(dictionary));
    g_ptr_array_set_size(counter->levels, 0);
}

static Function *find_function(Counter *counter, const char *name, const char *module)
{
    GPtrArray *functions = counter->tally->functions;
    const uint32_t module_id =
        idmap_intern(&counter->function_ids, (uintptr_t)module, 0, counter->function_ids.count + 1);
    const uint32_t id =
        idmap_intern(&counter->function_ids, (uintptr_t)name, module_id, functions->len + 1);
    if (id > functions->len) {
        const Function function = {name, module, functions->len, .inlined = true};
        g_ptr_array_add(functions, g_memdup2(&function, sizeof function));
        g_array_set_size(counter->missing, id);
    }
    return g_ptr_array_index(functions, id - 1);
}

static Function *find_line(Counter *counter, const Frame *frame, uint32_t level,
                           const char *function, const char *module)
{
    const char *name = keep(counter, frame_line_name(frame, level, counter->scratch));
    Function *line = find_function(counter, name, module);
    const SourceFrame *place =
        level < frame->naming.frame_count ? &frame->naming.frames[level] : NULL;
    line->place = (SourceFrame){.function = function};
    if (place != NULL && place->file != NULL && place->line != 0)
        line->place = (SourceFrame){function, keep(counter, place->file), place->line};
    return line;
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

static Function *translate_level(Counter *counter, const Frame *frame, uint32_t level)
{
    /* Frames of one function mostly share its name's pointer, which saves hashing the text. */
    const Naming *naming = &frame->naming;
    const uint64_t name_key = naming->frame_count > 0 ? (uintptr_t)naming->frames[level].function
                                                      : ~naming->function_start;
    const bool memorable = !counter->by_line && naming->module == NULL &&
                           (naming->frame_count > 0 || naming->function_size != 0);
    const uint32_t module_key = (uint32_t)frame->module->serial << 1 | (naming->frame_count > 0);
    const uint32_t known = memorable ? idmap_find(&counter->known_frames, name_key, module_key) : 0;
    if (known != 0)
        return g_ptr_array_index(counter->tally->functions, known - 1);

    const char *module = keep(counter, frame_module_name(frame));
    const char *name = keep(counter, frame_function_name(frame, level, counter->scratch));
    Function *function = counter->by_line ? find_line(counter, frame, level, name, module)
                                          : find_function(counter, name, module);
    if (naming->frame_count == 0)
        g_array_index(counter->missing, uint32_t, function->index) =
            find_missing(counter, frame, module);
    if (memorable)
        idmap_intern(&counter->known_frames, name_key, module_key, function->index + 1);
    return function;
}

/* The frame's functions, outermost first, and then NULL. */
static Function *const *translate_frame(Counter *counter, uint32_t id)
{
    if (counter->frames[id] == 0) {
        const Frame *frame = dictionary_frame(counter->matcher.dictionary, id);
        counter->frames[id] = counter->levels->len + 1;
        for (uint32_t level = 0; level < frame_level_count(frame); level++) {
            Function *function = translate_level(counter, frame, level);
            function->inlined = function->inlined && level > 0;
            g_ptr_array_add(counter->levels, function);
        }
        g_ptr_array_add(counter->levels, NULL);
    }
    return (Function *const *)&counter->levels->pdata[counter->frames[id] - 1];
}

static uint32_t descend_frame(Counter *counter, uint32_t node, uint32_t frame)
{
    for (Function *const *level = translate_frame(counter, frame); *level != NULL; level++) {
        const uint32_t caller = node;
        node = grower_call(&counter->grower, caller, *level);
        if (node == counter->nodes->len) {
            const NodeMemo memo = {0,
                                   frame == FRAME_TRUNCATED ||
                                       g_array_index(counter->nodes, NodeMemo, caller).truncated};
            g_array_append_val(counter->nodes, memo);
        }
    }
    return node;
}

static uint32_t translate_stack(Counter *counter, uint32_t stack)
{
    const StackNode *nodes = dictionary_stacks(counter->matcher.dictionary);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && counter->stacks[stack] == 0; stack = nodes[stack].parent)
        counter->path[depth++] = stack;
    uint32_t node = counter->stacks[stack];
    while (depth-- > 0) {
        node = descend_frame(counter, node, nodes[counter->path[depth]].frame);
        counter->stacks[counter->path[depth]] = node;
    }
    return node;
}

static uint32_t number_pair(IdMap *ids, uint64_t wide, uint32_t narrow)
{
    return idmap_intern(ids, wide, narrow, ids->count + 1);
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
        const uint32_t first = idmap_intern(&counter->task_ids, 0, process, fresh) - 1;
        g_array_append_vals(tally->tasks, &(TallyTask){task, first, {0}}, 1);
    }
}

static void add_share(Counter *counter, uint32_t process, uint32_t node, Amount amount)
{
    GArray *shares = counter->tally->shares;
    uint32_t *first = &g_array_index(counter->nodes, NodeMemo, node).share;
    *first = *first != 0 ? *first : shares->len + 1;
    const uint32_t id =
        *first > shares->len || g_array_index(shares, Share, *first - 1).process == process
            ? *first
            : idmap_intern(&counter->other_shares, node, process, shares->len + 1);
    if (id > shares->len)
        g_array_append_vals(shares, &(Share){process, node, amount}, 1);
    else
        amount_add(&g_array_index(shares, Share, id - 1).amount, amount);
}

static void end_dictionary(void *user)
{
    Counter *counter = user;
    const StackNode *nodes = dictionary_stacks(counter->matcher.dictionary);
    uint32_t count = 0;
    g_autofree Pair *pairs = pairs_take(&counter->pairs, counter->matcher.dictionary, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (i % PAIRS_BETWEEN_CHECKS == 0 && store_interrupted(counter->store))
            break;
        const uint32_t coming = pairs[MIN(i + FETCH_AHEAD, count - 1)].stack;
        __builtin_prefetch(&nodes[coming]);
        __builtin_prefetch(&counter->stacks[coming], 1);
        add_share(counter, pairs[i].process, translate_stack(counter, pairs[i].stack),
                  pairs[i].amount);
    }
    idmap_clear(&counter->known_frames);
    g_free(counter->stacks);
    g_free(counter->frames);
    g_free(counter->tasks);
}

static inline Amount amount_at(const SampleBlock *block, size_t index)
{
    const double weight = (double)block->weight[index];
    if (block->samples == NULL)
        return (Amount){block->weight[index], 1, weight * weight};
    const double spread = (double)block->spread[index];
    return (Amount){block->weight[index], block->samples[index],
                    weight * weight / (double)MAX(block->samples[index], 1) + spread * spread};
}

static void count_block(const SampleBlock *block, void *user)
{
    Counter *counter = user;
    Tally *tally = counter->tally;
    Pair batch[BATCH_PAIRS];
    size_t batched = 0;
    tally->summed |= block->samples != NULL;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&counter->matcher, block, i))
            continue;
        const Amount amount = amount_at(block, i);
        if (counter->tasks[block->task[i]] == 0)
            translate_task(counter, (uint32_t)block->task[i]);
        TallyTask *task =
            &g_array_index(tally->tasks, TallyTask, counter->tasks[block->task[i]] - 1);
        amount_add(&task->amount, amount);
        const uint64_t stack = block->stack[i] == STACK_ROOT ? STACK_MISSING : block->stack[i];
        batch[batched++] = (Pair){task->process, (uint32_t)stack, amount};
        if (batched == BATCH_PAIRS) {
            pairs_add(&counter->pairs, batch, batched);
            batched = 0;
        }
        tally->totals.thinned += (block->flags[i] & SAMPLE_THINNED) != 0 ? amount.samples : 0;
        if (block->samples != NULL)
            continue;
        const guint slot = block->cpu[i] < MAX_CPUS ? (guint)block->cpu[i] + 1 : 0;
        if (slot >= tally->cpus->len)
            g_array_set_size(tally->cpus, slot + 1);
        amount_add(&g_array_index(tally->cpus, Amount, slot), amount);
    }
    pairs_add(&counter->pairs, batch, batched);
}

static void sum_shares(Counter *counter)
{
    Tally *tally = counter->tally;
    for (guint i = 0; i < tally->shares->len; i++) {
        const Share *share = &g_array_index(tally->shares, Share, i);
        CallNode *node = &counter->grower.tree.nodes[share->node];
        node->self += share->amount.weight;
        tally->totals.weight += share->amount.weight;
        tally->totals.samples += share->amount.samples;
        if (g_array_index(counter->nodes, NodeMemo, share->node).truncated)
            tally->totals.truncated += share->amount.samples;
        const uint32_t missing = g_array_index(counter->missing, uint32_t, node->function->index);
        if (missing != 0)
            g_array_index(tally->missing, MissingNames, missing - 1).weight += share->amount.weight;
    }
}

static bool takes_sums(const Dictionary *outline, void *user)
{
    return matcher_fits_outline(((const Counter *)user)->matcher.filter, outline);
}

void counter_fill(Tally *tally, Store *store, const Query *query, GroupBy group)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(NodeMemo)), 1);
    g_autoptr(GArray) missing = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(GPtrArray) levels = g_ptr_array_new();
    Counter counter = {
        .tally = tally,
        .store = store,
        .matcher = {.filter = &query->filter, .window = query->window},
        .grower = grower_start(NULL),
        .by_line = group == GROUP_LINE,
        .nodes = nodes,
        .missing = missing,
        .scratch = scratch,
        .levels = levels,
    };
    const bool summable = group_is_summed(group) && matcher_fits_sums(&query->filter);
    const SampleVisitor visitor = {begin_dictionary, count_block, end_dictionary,
                                   summable ? takes_sums : NULL};
    store_scan(store, query->profile, query->window, &visitor, &counter);
    matcher_clear(&counter.matcher);
    idmap_clear(&counter.function_ids);
    idmap_clear(&counter.missing_ids);
    idmap_clear(&counter.task_keys);
    idmap_clear(&counter.task_ids);
    idmap_clear(&counter.other_shares);
    sum_shares(&counter);
    tally->tree = grower_finish(&counter.grower);
}

/*
 * Samples are summed by a segment's own task and stack ids first. Only the pairs that occur are
 * then translated into functions, so the cost per sample is one table lookup.
 */
#include "drilltop/query/tally.h"

#include "advice.h"
#include "drilltop/model/calls.h"
#include "grower.h"
#include "matcher.h"
#include "sums.h"

#define MAX_CPUS 65536

/* A frame of the current segment, once it has been translated. */
typedef struct {
    uint32_t first_level; /* in `levels`, plus one; 0 until translated */
    uint32_t missing;     /* in the tally's `missing`, plus one; 0 where it has a name */
} FrameMemo;

typedef struct {
    uint32_t share; /* of the task that was first seen in this stack, plus one */
    uint32_t node;  /* in the tally's tree; 0 until translated */
} StackMemo;

typedef struct {
    Tally *tally;
    Matcher matcher;
    Grower grower;
    IdMap function_ids, missing_ids, process_ids;
    GString *scratch;
    bool by_line;
    GArray *truncated; /* a bool for each node of the tree */

    /* For the current segment. */
    guint first_share;
    IdMap other_shares;
    StackMemo *stacks;
    FrameMemo *frames;
    uint32_t *tasks; /* the tally's index plus one */
    GPtrArray *levels;
    GArray *path;
} Counter;

static const char *keep(const Counter *counter, const char *text)
{
    return g_string_chunk_insert_const(counter->tally->strings, text);
}

static void begin_segment(const Dictionary *dictionary, void *user)
{
    Counter *counter = user;
    matcher_begin(&counter->matcher, dictionary);
    counter->first_share = counter->tally->shares->len;
    counter->stacks = g_new0(StackMemo, dictionary_stack_count(dictionary));
    counter->frames = g_new0(FrameMemo, dictionary_frame_count(dictionary));
    counter->tasks = g_new0(uint32_t, dictionary_task_count(dictionary));
    g_ptr_array_set_size(counter->levels, 0);
}

/* Until the segment ends, a share holds the segment's own ids. */
static inline Share *find_share(Counter *counter, uint32_t task, uint32_t stack)
{
    GArray *shares = counter->tally->shares;
    StackMemo *memo = &counter->stacks[stack];
    uint32_t id = memo->share;
    if (id == 0)
        id = memo->share = shares->len + 1;
    else if (g_array_index(shares, Share, id - 1).task != task)
        id = idmap_intern(&counter->other_shares, stack, task, shares->len + 1);
    if (id > shares->len)
        g_array_append_vals(shares, &(Share){task, stack, {0}}, 1);
    return &g_array_index(shares, Share, id - 1);
}

static inline void add_sample(Amount *amount, uint64_t weight)
{
    amount->weight += weight;
    amount->samples++;
    amount->squares += (double)weight * (double)weight;
}

static void count_block(const SampleBlock *block, void *user)
{
    Counter *counter = user;
    GArray *cpus = counter->tally->cpus;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&counter->matcher, block, i))
            continue;
        Share *share = find_share(counter, (uint32_t)block->task[i], (uint32_t)block->stack[i]);
        add_sample(&share->amount, block->weight[i]);
        counter->tally->totals.thinned += (block->flags[i] & SAMPLE_THINNED) != 0;
        const guint slot = block->cpu[i] < MAX_CPUS ? (guint)block->cpu[i] + 1 : 0;
        if (slot >= cpus->len)
            g_array_set_size(cpus, slot + 1);
        add_sample(&g_array_index(cpus, Amount, slot), block->weight[i]);
    }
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

static uint32_t descend_frame(Counter *counter, uint32_t node, uint32_t frame_id)
{
    const Frame *frame = dictionary_frame(counter->matcher.dictionary, frame_id);
    const uint32_t level_count = frame_level_count(frame);
    FrameMemo *memo = &counter->frames[frame_id];
    if (memo->first_level == 0) {
        const char *module = keep(counter, frame_module_name(frame));
        memo->first_level = counter->levels->len + 1;
        memo->missing = frame->naming.frame_count == 0 ? find_missing(counter, frame, module) : 0;
        for (uint32_t level = 0; level < level_count; level++) {
            const char *name = keep(counter, frame_function_name(frame, level, counter->scratch));
            Function *function = counter->by_line ? find_line(counter, frame, level, name, module)
                                                  : find_function(counter, name, module);
            function->inlined = function->inlined && level > 0;
            g_ptr_array_add(counter->levels, function);
        }
    }
    const bool truncated =
        frame_id == FRAME_TRUNCATED || g_array_index(counter->truncated, bool, node);
    for (uint32_t level = 0; level < level_count; level++) {
        node = grower_call(&counter->grower, node,
                           g_ptr_array_index(counter->levels, memo->first_level - 1 + level));
        if (node == counter->truncated->len)
            g_array_append_val(counter->truncated, truncated);
    }
    return node;
}

static uint32_t translate_stack(Counter *counter, uint32_t stack)
{
    const StackNode *nodes = dictionary_stacks(counter->matcher.dictionary);
    uint32_t *path = &g_array_index(counter->path, uint32_t, 0);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && counter->stacks[stack].node == 0; stack = nodes[stack].parent)
        path[depth++] = stack;
    uint32_t node = counter->stacks[stack].node;
    while (depth-- > 0) {
        node = descend_frame(counter, node, nodes[path[depth]].frame);
        counter->stacks[path[depth]].node = node;
    }
    return node;
}

static uint32_t translate_task(Counter *counter, uint32_t id)
{
    GArray *tasks = counter->tally->tasks;
    if (counter->tasks[id] == 0) {
        Task task = *dictionary_task(counter->matcher.dictionary, id);
        task.process_name = keep(counter, task.process_name);
        task.thread_name = keep(counter, task.thread_name);
        task.cgroup = keep(counter, task.cgroup);
        /* An exec starts a new program under the same pid, so the name is part of the key. */
        IdMap *ids = &counter->process_ids;
        const uint32_t life = idmap_intern(ids, task.start_ns, (uint32_t)task.pid, ids->count + 1);
        const uint32_t process =
            idmap_intern(ids, (uintptr_t)task.process_name, ~life, ids->count + 1);
        g_array_append_vals(tasks, &(TallyTask){task, process}, 1);
        counter->tasks[id] = tasks->len;
    }
    return counter->tasks[id] - 1;
}

static void end_segment(void *user)
{
    Counter *counter = user;
    Tally *tally = counter->tally;
    const StackNode *nodes = dictionary_stacks(counter->matcher.dictionary);
    for (guint i = counter->first_share; i < tally->shares->len; i++) {
        Share *share = &g_array_index(tally->shares, Share, i);
        const uint32_t stack = share->node == STACK_ROOT ? STACK_MISSING : share->node;
        share->node = translate_stack(counter, stack);
        share->task = translate_task(counter, share->task);

        const Amount amount = share->amount;
        counter->grower.tree.nodes[share->node].self += amount.weight;
        tally->totals.weight += amount.weight;
        tally->totals.samples += amount.samples;
        if (g_array_index(counter->truncated, bool, share->node))
            tally->totals.truncated += amount.samples;
        const uint32_t missing = counter->frames[nodes[stack].frame].missing;
        if (missing != 0)
            g_array_index(tally->missing, MissingNames, missing - 1).weight += amount.weight;
    }
    idmap_clear(&counter->other_shares);
    g_free(counter->stacks);
    g_free(counter->frames);
    g_free(counter->tasks);
}

static void count_samples(Tally *tally, Store *store, const Query *query, bool by_line)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) truncated = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(bool)), 1);
    g_autoptr(GPtrArray) levels = g_ptr_array_new();
    g_autoptr(GArray) path =
        g_array_set_size(g_array_new(FALSE, FALSE, sizeof(uint32_t)), STACK_MAX_DEPTH + 1);
    Counter counter = {
        .tally = tally,
        .matcher = {.filter = &query->filter, .window = query->window},
        .grower = grower_start(NULL),
        .scratch = scratch,
        .by_line = by_line,
        .truncated = truncated,
        .levels = levels,
        .path = path,
    };
    const SampleVisitor visitor = {begin_segment, count_block, end_segment};
    store_scan(store, query->profile, query->window, &visitor, &counter);
    tally->tree = grower_finish(&counter.grower);
    matcher_clear(&counter.matcher);
    idmap_clear(&counter.function_ids);
    idmap_clear(&counter.missing_ids);
    idmap_clear(&counter.process_ids);
}

void sums_count_once(const CallTree *tree, const uint32_t *keys, uint32_t key_count,
                     uint64_t *totals, bool *nested)
{
    const CallNode *nodes = tree->nodes;
    g_autofree uint32_t *on_path = g_new0(uint32_t, key_count);
    uint32_t deepest = CALL_ROOT;
    for (uint32_t at = nodes[CALL_ROOT].first_child; at != CALL_NONE;
         at = calltree_next(tree, at, true)) {
        for (; deepest != nodes[at].parent; deepest = nodes[deepest].parent)
            on_path[keys[nodes[deepest].function->index]]--;
        const uint32_t key = keys[nodes[at].function->index];
        if (on_path[key]++ == 0)
            totals[key] += nodes[at].total;
        else if (nested != NULL)
            nested[key] = true;
        deepest = at;
    }
}

static void sum_functions(Tally *tally)
{
    const uint32_t count = tally->functions->len;
    g_autofree uint32_t *keys = g_new(uint32_t, count);
    g_autofree bool *nested = g_new0(bool, count);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = i;
    g_array_set_size(tally->function_totals, count);
    sums_count_once(tally->tree, keys, count, (uint64_t *)(void *)tally->function_totals->data,
                    nested);
    for (uint32_t i = 0; i < count; i++)
        ((Function *)g_ptr_array_index(tally->functions, i))->recursive = nested[i];
}

static gint compare_missing(gconstpointer left, gconstpointer right)
{
    const MissingNames *a = left;
    const MissingNames *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static Tally *count_tally(Store *store, const Query *query, bool by_line)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .totals = {.losses = store_losses(store, query->profile, query->window),
                   .counts_calls = profile_counts_calls(query->profile)},
        .strings = g_string_chunk_new(16384),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .function_totals = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .tasks = g_array_new(FALSE, FALSE, sizeof(TallyTask)),
        .shares = g_array_new(FALSE, FALSE, sizeof(Share)),
        .cpus = g_array_new(FALSE, TRUE, sizeof(Amount)),
        .missing = g_array_new(FALSE, FALSE, sizeof(MissingNames)),
    };
    count_samples(tally, store, query, by_line);
    sum_functions(tally);
    g_array_sort(tally->missing, compare_missing);
    return tally;
}

Tally *tally_new(Store *store, const Query *query)
{
    return count_tally(store, query, false);
}

Tally *tally_new_by_line(Store *store, const Query *query)
{
    return count_tally(store, query, true);
}

void tally_free(Tally *tally)
{
    g_string_chunk_free(tally->strings);
    g_ptr_array_unref(tally->functions);
    g_array_unref(tally->function_totals);
    g_array_unref(tally->tasks);
    g_array_unref(tally->shares);
    g_array_unref(tally->cpus);
    g_array_unref(tally->missing);
    calltree_free(tally->tree);
    g_free(tally);
}

const TallyTotals *tally_totals(const Tally *tally)
{
    return &tally->totals;
}

const Function *tally_find_function(const Tally *tally, const char *name, const char *module)
{
    const Function *best = NULL;
    for (guint i = 0; i < tally->functions->len; i++) {
        const Function *function = g_ptr_array_index(tally->functions, i);
        if (strcmp(function->name, name) != 0 ||
            (module != NULL && strcmp(function->module, module) != 0))
            continue;
        if (best == NULL || g_array_index(tally->function_totals, uint64_t, i) >
                                g_array_index(tally->function_totals, uint64_t, best->index))
            best = function;
    }
    return best;
}

const MissingNames *tally_missing_names(const Tally *tally, uint32_t index)
{
    return index < tally->missing->len ? &g_array_index(tally->missing, MissingNames, index) : NULL;
}

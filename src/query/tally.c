#include "drilltop/query/tally.h"

#include "counter.h"
#include "drilltop/model/calls.h"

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

Tally *tally_new_by(Store *store, const Query *query, GroupBy group)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .totals = {.losses = store_losses(store, query->profile, query->window),
                   .counts_calls = profile_counts_calls(query->profile)},
        .by_line = group == GROUP_LINE,
        .strings = g_string_chunk_new(16384),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .function_totals = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .tasks = g_array_new(FALSE, FALSE, sizeof(TallyTask)),
        .shares = g_array_new(FALSE, FALSE, sizeof(Share)),
        .cpus = g_array_new(FALSE, TRUE, sizeof(Amount)),
        .missing = g_array_new(FALSE, FALSE, sizeof(MissingNames)),
    };
    counter_fill(tally, store, query, group);
    sum_functions(tally);
    g_array_sort(tally->missing, compare_missing);
    return tally;
}

Tally *tally_new(Store *store, const Query *query)
{
    return tally_new_by(store, query, GROUP_FUNCTION);
}

bool tally_serves(const Tally *tally, GroupBy group)
{
    if (group == GROUP_FUNCTION || group == GROUP_LINE)
        return tally->by_line == (group == GROUP_LINE);
    return !tally->summed || group_is_summed(group);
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

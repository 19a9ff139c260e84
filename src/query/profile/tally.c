#include "drilltop/query/tally.h"

#include "drilltop/base/compare.h"
#include "tally_private.h"

static void total_functions(Tally *tally)
{
    g_autofree KeyTotal *totals = trie_total(&tally->trie, NULL, tally->functions->len);
    for (guint i = 0; i < tally->functions->len; i++) {
        g_array_index(tally->function_sums, FunctionSums, i).total = totals[i].total;
        ((Function *)g_ptr_array_index(tally->functions, i))->recursive = totals[i].nested;
    }
}

DEFINE_DESCENDING(compare_missing, MissingNames, item.weight)

Tally *tally_new_by(Store *store, const Query *query, GroupBy group)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .totals = {.losses = store_losses(store, query->profile, query->window),
                   .counts_calls = query->profile != NULL &&
                                   (query->profile->traits & PROFILE_COUNTS_CALLS) != 0},
        .by_line = group == GROUP_LINE,
        .strings = g_string_chunk_new(16384),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .function_sums = g_array_new(FALSE, TRUE, sizeof(FunctionSums)),
        .tasks = g_array_new(FALSE, FALSE, sizeof(TallyTask)),
        .cpus = g_array_new(FALSE, TRUE, sizeof(Amount)),
        .missing = g_array_new(FALSE, FALSE, sizeof(MissingNames)),
        .label_sums = g_array_new(FALSE, FALSE, sizeof(LabelSums)),
        .trie = trie_start(),
    };
    tally->label = group == GROUP_LABEL ? tally_keep(tally, query->group_label) : NULL;
    aggregate_samples(tally, store, query, group);
    if (!store_interrupted(store))
        total_functions(tally);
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
    if (group == GROUP_LABEL)
        return tally->label != NULL;
    return !tally->used_rollups || (group != GROUP_THREAD && group != GROUP_CPU);
}

void tally_free(Tally *tally)
{
    g_string_chunk_free(tally->strings);
    g_ptr_array_unref(tally->functions);
    g_array_unref(tally->function_sums);
    g_array_unref(tally->tasks);
    g_array_unref(tally->cpus);
    g_array_unref(tally->missing);
    g_array_unref(tally->label_sums);
    trie_clear(&tally->trie);
    g_free(tally);
}

const TallyTotals *tally_totals(const Tally *tally)
{
    return &tally->totals;
}

const Function *tally_find_function(const Tally *tally, const char *name, const char *module)
{
    const FunctionSums *sums = (const void *)tally->function_sums->data;
    const Function *best = NULL;
    bool best_is_exact = false;
    for (guint i = 0; i < tally->functions->len; i++) {
        const Function *function = g_ptr_array_index(tally->functions, i);
        if (!function_name_matches(function->name, name) ||
            (module != NULL &&
             !module_name_matches(function->module, function->module_path, module)))
            continue;
        const bool exact = strcmp(function->name, name) == 0;
        if (best == NULL ||
            (exact != best_is_exact ? exact : sums[i].total > sums[best->index].total)) {
            best = function;
            best_is_exact = exact;
        }
    }
    return best;
}

const MissingNames *tally_missing_names(const Tally *tally, uint32_t index)
{
    return index < tally->missing->len ? &g_array_index(tally->missing, MissingNames, index) : NULL;
}

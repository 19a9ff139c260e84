#include "scope.h"

#include "drilltop/model/heap.h"

/* A little longer than the live window stays, so that each of those is summed only once. */
#define REFRESH_NS (1100 * NS_PER_MS)
/* Keeping a tally fresh takes at most one part in this many of the time. */
#define REFRESH_COST_RATIO 100

Scope scope_narrow(const Scope *scope, const Filter *filter, const char *step)
{
    g_autofree char *trail = g_strconcat(scope->trail != NULL ? scope->trail : "", "\n", NULL);
    g_autofree char *one_line = g_strdelimit(g_strdup(step), "\n", ' ');
    g_autofree char *longer = g_strconcat(trail, one_line, NULL);
    Scope narrow = {scope->profile, scope->window, *filter, g_intern_string(longer)};
    const char **strings[] = {
        &narrow.filter.process, &narrow.filter.comm,        &narrow.filter.cgroup,
        &narrow.filter.module,  &narrow.filter.function,    &narrow.filter.function_module,
        &narrow.filter.line,    &narrow.filter.data.object, &narrow.filter.data.module};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_intern_string(*strings[i]);
    return narrow;
}

Query scope_query(const Scope *scope, const Store *store)
{
    Query query = {store_find_profile(store, NULL), scope->window, scope->filter};
    query_select(&query, store, scope->profile);
    return query;
}

static bool same_data(const DataFilter *a, const DataFilter *b)
{
    return a->object == b->object && a->module == b->module && a->start == b->start &&
           a->end == b->end && a->from_cycles == b->from_cycles && a->to_cycles == b->to_cycles &&
           a->levels == b->levels;
}

static bool same_filter(const Filter *a, const Filter *b)
{
    return same_data(&a->data, &b->data) && a->pid == b->pid && a->tid == b->tid &&
           a->cpu == b->cpu && a->process_start_ns == b->process_start_ns &&
           a->process == b->process && a->comm == b->comm && a->cgroup == b->cgroup &&
           a->module == b->module && a->line == b->line && a->code_start == b->code_start &&
           a->code_end == b->code_end && a->with_flags == b->with_flags &&
           a->without_flags == b->without_flags && a->function == b->function &&
           a->function_module == b->function_module;
}

bool scope_same_samples(const Scope *a, const Scope *b)
{
    return a->profile == b->profile && same_filter(&a->filter, &b->filter);
}

static bool is_stale(const Sums *sums, const Store *store, uint64_t names_revision)
{
    /* Once history has dropped a part of the window, the old sums are the better ones. */
    if (sums->tally == NULL || sums->scope.window.from_ns < store_span(store).from_ns)
        return false;
    return sums->names_revision != names_revision ||
           (sums->unfinished && sums->revision != store_revision(store));
}

bool sums_update(Sums *sums, Store *store, const Scope *scope, uint64_t names_revision,
                 uint64_t now_ns)
{
    const Query query = scope_query(scope, store);
    sums->due_ns = UINT64_MAX;
    const char *name = query.profile != NULL ? query_name(&query) : NULL;
    if (name == sums->name && same_filter(&scope->filter, &sums->scope.filter) &&
        scope->window.from_ns == sums->scope.window.from_ns &&
        scope->window.to_ns == sums->scope.window.to_ns) {
        if (!is_stale(sums, store, names_revision))
            return false;
        if (now_ns < sums->again_ns) {
            sums->due_ns = sums->again_ns;
            return false;
        }
    }
    sums_clear(sums);
    const uint64_t began_ns = clock_now_ns();
    g_autoptr(Tally) holders = query_cpu_holders(store, &query);
    *sums = (Sums){
        .tally = query.profile != NULL ? tally_new(store, &query) : NULL,
        .profile = query.profile,
        .name = name,
        .holders = holders_describe(holders),
        .idle_weight = query_idle_weight(store, &query),
        .scope = *scope,
        .revision = store_revision(store),
        .names_revision = names_revision,
        .unfinished = scope->window.to_ns + SAMPLE_DELAY_NS > store_span(store).to_ns ||
                      (query.profile != NULL && heap_profile_looks_ahead(query.profile->name)),
        .due_ns = UINT64_MAX,
    };
    const uint64_t took_ns = clock_now_ns() - began_ns;
    sums->again_ns = now_ns + MAX(REFRESH_NS, took_ns * REFRESH_COST_RATIO);
    return true;
}

void sums_clear(Sums *sums)
{
    g_clear_pointer(&sums->tally, tally_free);
    g_clear_pointer(&sums->holders, g_free);
}

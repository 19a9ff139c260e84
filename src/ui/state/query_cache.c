#include "query_cache.h"

#include "drilltop/query/range.h"

/* The live window moves once a second. With a longer delay, each one is counted only once. */
#define TALLY_REFRESH_NS (1100 * NS_PER_MS)
#define PROCESSES_REFRESH_NS (900 * NS_PER_MS)
#define REFRESH_COST_RATIO 100

struct SharedTally {
    Tally *tally;
    char *holders;
};

uint64_t refresh_delay_ns(uint64_t began_ns, uint64_t least_ns, uint64_t cost_ratio)
{
    const uint64_t took_ns = clock_now_ns() - began_ns;
    return MAX(least_ns, took_ns * cost_ratio);
}

/* Once history has dropped a part of the window, the old result is the more complete one. */
static bool is_partly_dropped(const Scope *scope, const Store *store)
{
    return scope->window.from_ns < store_span(store).from_ns;
}

static bool is_stale(const CachedTally *cached, const Store *store, uint64_t names_revision)
{
    if (cached->tally == NULL || is_partly_dropped(&cached->scope, store))
        return false;
    return cached->names_revision != names_revision ||
           (cached->unfinished && cached->revision != store_revision(store));
}

static void count(CachedTally *cached, Store *store, const Query *query)
{
    if (query->profile == NULL) {
        cached->ready = true;
        return;
    }
    g_autoptr(Tally) holders = query_cpu_holders(store, query);
    cached->idle_weight = query_idle_weight(store, query);
    cached->shared = g_rc_box_new(SharedTally);
    *cached->shared =
        (SharedTally){tally_new(store, query), holders_describe(holders, query->window)};
    cached->tally = cached->shared->tally;
    cached->holders = cached->shared->holders;
    cached->unfinished = query->window.to_ns > store_watermark_ns(store) ||
                         (query->profile->traits & PROFILE_REVISED_LATER) != 0;
    cached->ready = !store_interrupted(store);
    if (!cached->ready)
        cached_tally_clear(cached);
}

static void share(CachedTally *cached, const CachedTally *other)
{
    if (other->shared != NULL)
        g_rc_box_acquire(other->shared);
    cached_tally_clear(cached);
    *cached = *other;
}

static bool are_of(const CachedTally *cached, const char *name, const Scope *scope)
{
    return cached->ready && name == cached->name &&
           scope_same_window_and_filter(scope, &cached->scope);
}

bool cached_tally_update(CachedTally *cached, CachedTally *latest, Store *store, const Scope *scope,
                         uint64_t names_revision, uint64_t now_ns)
{
    const Query query = scope_query(scope, store);
    const char *name = query.profile != NULL ? query_name(&query) : NULL;
    const bool moved = !are_of(cached, name, scope);
    if (moved && are_of(latest, name, scope)) {
        share(cached, latest);
        cached->scope = *scope;
    } else if (moved) {
        /* The old tally goes first, so that memory never holds both. */
        cached_tally_clear(cached);
        cached_tally_clear(latest);
    }
    const bool stale = cached->ready && is_stale(cached, store, names_revision);
    cached->due_ns = stale && now_ns < cached->refresh_ns ? cached->refresh_ns : UINT64_MAX;
    if (cached->ready && (!stale || now_ns < cached->refresh_ns)) {
        share(latest, cached);
        return moved;
    }
    const uint64_t began_ns = clock_now_ns();
    CachedTally fresh = {
        .profile = query.profile,
        .name = name,
        .in_downtime = range_is_unrecorded(store, scope->window),
        .scope = *scope,
        .revision = store_revision(store),
        .names_revision = names_revision,
        .due_ns = UINT64_MAX,
    };
    count(&fresh, store, &query);
    /* A refresh that is interrupted leaves what was there. */
    if (cached->ready && !fresh.ready)
        return moved;
    fresh.refresh_ns = now_ns + refresh_delay_ns(began_ns, TALLY_REFRESH_NS, REFRESH_COST_RATIO);
    cached_tally_clear(cached);
    *cached = fresh;
    share(latest, cached);
    return true;
}

static void clear_shared(void *data)
{
    SharedTally *shared = data;
    tally_free(shared->tally);
    g_free(shared->holders);
}

void cached_tally_clear(CachedTally *cached)
{
    if (cached->shared != NULL)
        g_rc_box_release_full(g_steal_pointer(&cached->shared), clear_shared);
    cached->tally = NULL;
    cached->holders = NULL;
    cached->idle_weight = 0;
    cached->ready = false;
}

bool cached_tally_has_samples(const CachedTally *cached)
{
    return cached->tally != NULL && tally_totals(cached->tally)->samples > 0;
}

static bool is_current(const CachedProcesses *cached, const Store *store, uint64_t now_ns)
{
    return cached->usage_end_ns == store_usage_end_ns(store) || now_ns < cached->refresh_ns ||
           cached->scope.window.to_ns < cached->watermark_ns ||
           is_partly_dropped(&cached->scope, store);
}

/* False where it was interrupted, and `cached` is as it was. */
static bool gather(CachedProcesses *cached, Store *store, const Scope *scope, bool by_cgroup,
                   uint64_t now_ns)
{
    const uint64_t began_ns = clock_now_ns();
    g_autoptr(ProcessTable) table =
        process_table_new(store, scope->window, &scope->filter, by_cgroup);
    if (store_interrupted(store))
        return false;
    cached_processes_clear(cached);
    *cached = (CachedProcesses){
        .table = g_steal_pointer(&table),
        .scope = *scope,
        .usage_end_ns = store_usage_end_ns(store),
        .watermark_ns = store_watermark_ns(store),
        .refresh_ns = now_ns + refresh_delay_ns(began_ns, PROCESSES_REFRESH_NS, REFRESH_COST_RATIO),
    };
    return true;
}

bool cached_processes_update(CachedProcesses *cached, Store *store, const Scope *scope,
                             bool by_cgroup, ProcessKey key, uint64_t now_ns)
{
    const bool same = cached->table != NULL && cached->table->by_cgroup == by_cgroup &&
                      scope_same_window_and_filter(scope, &cached->scope);
    if (!same)
        cached_processes_clear(cached);
    const bool fresh = (!same || !is_current(cached, store, now_ns)) &&
                       gather(cached, store, scope, by_cgroup, now_ns);
    if (same && !fresh && key == cached->key)
        return false;
    cached->key = key;
    if (cached->table != NULL)
        process_table_sort(cached->table, key);
    return true;
}

void cached_processes_clear(CachedProcesses *cached)
{
    g_clear_pointer(&cached->table, process_table_free);
}

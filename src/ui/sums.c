#include "sums.h"

#include "drilltop/query/range.h"

/* A little longer than the live window stays, so that each of those is summed only once. */
#define TALLY_REFRESH_NS (1100 * NS_PER_MS)
#define PROCESSES_REFRESH_NS (900 * NS_PER_MS)
#define REFRESH_COST_RATIO 100

struct Counted {
    Tally *tally;
    char *holders;
};

uint64_t sums_rest_ns(uint64_t began_ns, uint64_t least_ns, uint64_t cost_ratio)
{
    const uint64_t took_ns = clock_now_ns() - began_ns;
    return MAX(least_ns, took_ns * cost_ratio);
}

/* Once history has dropped a part of the window, the old sums are the better ones. */
static bool is_partly_dropped(const Scope *scope, const Store *store)
{
    return scope->window.from_ns < store_span(store).from_ns;
}

static bool is_stale(const Sums *sums, const Store *store, uint64_t names_revision)
{
    if (sums->tally == NULL || is_partly_dropped(&sums->scope, store))
        return false;
    return sums->names_revision != names_revision ||
           (sums->unfinished && sums->revision != store_revision(store));
}

static void count(Sums *sums, Store *store, const Query *query)
{
    if (query->profile == NULL) {
        sums->ready = true;
        return;
    }
    g_autoptr(Tally) holders = query_cpu_holders(store, query);
    sums->idle_weight = query_idle_weight(store, query);
    sums->counted = g_rc_box_new(Counted);
    *sums->counted = (Counted){tally_new(store, query), holders_describe(holders, query->window)};
    sums->tally = sums->counted->tally;
    sums->holders = sums->counted->holders;
    sums->unfinished = query->window.to_ns > store_watermark_ns(store) ||
                       (query->profile->traits & PROFILE_REVISED_LATER) != 0;
    sums->ready = !store_interrupted(store);
    if (!sums->ready)
        sums_clear(sums);
}

static void share(Sums *sums, const Sums *other)
{
    if (other->counted != NULL)
        g_rc_box_acquire(other->counted);
    sums_clear(sums);
    *sums = *other;
}

static bool are_of(const Sums *sums, const char *name, const Scope *scope)
{
    return sums->ready && name == sums->name && scope_same_stretch(scope, &sums->scope);
}

bool sums_update(Sums *sums, Sums *latest, Store *store, const Scope *scope,
                 uint64_t names_revision, uint64_t now_ns)
{
    const Query query = scope_query(scope, store);
    const char *name = query.profile != NULL ? query_name(&query) : NULL;
    const bool moved = !are_of(sums, name, scope);
    if (moved && are_of(latest, name, scope)) {
        share(sums, latest);
        sums->scope = *scope;
    } else if (moved) {
        /* The old tally goes first, so that memory never holds both. */
        sums_clear(sums);
        sums_clear(latest);
    }
    const bool stale = sums->ready && is_stale(sums, store, names_revision);
    sums->due_ns = stale && now_ns < sums->again_ns ? sums->again_ns : UINT64_MAX;
    if (sums->ready && (!stale || now_ns < sums->again_ns)) {
        share(latest, sums);
        return moved;
    }
    const uint64_t began_ns = clock_now_ns();
    Sums fresh = {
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
    if (sums->ready && !fresh.ready)
        return moved;
    fresh.again_ns = now_ns + sums_rest_ns(began_ns, TALLY_REFRESH_NS, REFRESH_COST_RATIO);
    sums_clear(sums);
    *sums = fresh;
    share(latest, sums);
    return true;
}

static void clear_counted(void *data)
{
    Counted *counted = data;
    tally_free(counted->tally);
    g_free(counted->holders);
}

void sums_clear(Sums *sums)
{
    if (sums->counted != NULL)
        g_rc_box_release_full(g_steal_pointer(&sums->counted), clear_counted);
    sums->tally = NULL;
    sums->holders = NULL;
    sums->idle_weight = 0;
    sums->ready = false;
}

bool sums_have_samples(const Sums *sums)
{
    return sums->tally != NULL && tally_totals(sums->tally)->samples > 0;
}

static bool is_current(const ProcessSums *sums, const Store *store, uint64_t now_ns)
{
    return sums->usage_end_ns == store_usage_end_ns(store) || now_ns < sums->again_ns ||
           sums->scope.window.to_ns < sums->watermark_ns || is_partly_dropped(&sums->scope, store);
}

/* False where it was interrupted, and `sums` is as it was. */
static bool gather(ProcessSums *sums, Store *store, const Scope *scope, bool by_cgroup,
                   uint64_t now_ns)
{
    const uint64_t began_ns = clock_now_ns();
    g_autoptr(ProcessTable) table =
        process_table_new(store, scope->window, &scope->filter, by_cgroup);
    if (store_interrupted(store))
        return false;
    process_sums_clear(sums);
    *sums = (ProcessSums){
        .table = g_steal_pointer(&table),
        .scope = *scope,
        .usage_end_ns = store_usage_end_ns(store),
        .watermark_ns = store_watermark_ns(store),
        .again_ns = now_ns + sums_rest_ns(began_ns, PROCESSES_REFRESH_NS, REFRESH_COST_RATIO),
    };
    return true;
}

bool process_sums_update(ProcessSums *sums, Store *store, const Scope *scope, bool by_cgroup,
                         ProcessKey key, uint64_t now_ns)
{
    const bool same = sums->table != NULL && sums->table->by_cgroup == by_cgroup &&
                      scope_same_stretch(scope, &sums->scope);
    if (!same)
        process_sums_clear(sums);
    const bool fresh = (!same || !is_current(sums, store, now_ns)) &&
                       gather(sums, store, scope, by_cgroup, now_ns);
    if (same && !fresh && key == sums->key)
        return false;
    sums->key = key;
    if (sums->table != NULL)
        process_table_sort(sums->table, key);
    return true;
}

void process_sums_clear(ProcessSums *sums)
{
    g_clear_pointer(&sums->table, process_table_free);
}

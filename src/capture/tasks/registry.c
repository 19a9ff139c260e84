#include "registry.h"

#include <stdatomic.h>
#include <string.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/lock.h"

/* How much earlier than an estimate a process can have started. */
#define ESTIMATE_ERROR_NS (500 * NS_PER_MS)
/* A process that has gone is kept for collectors that are behind, unless there are too many. */
#define KEEP_NS (10 * NS_PER_S)
#define MAX_KEPT 32768
#define CHECKS_PER_ADDITION 2
#define NO_TICKS UINT64_MAX

typedef struct Identity {
    int32_t pid;
    uint32_t asked_by; /* AskedBy bits */
    uint64_t start_ns;
    TimeRange bounds;      /* its true start lies within these */
    uint64_t start_ticks;  /* as /proc has it, or NO_TICKS until somebody has read that */
    uint64_t checked_ns;   /* when it was last known to be needed */
    struct Identity *next; /* with the same pid */
    GList link;
} Identity;

struct Registry {
    const char *proc_root;
    atomic_uint_least64_t next_serial;

    GMutex lock;        /* for all below */
    GHashTable *by_pid; /* the first Identity of each pid */
    GQueue all;         /* least recently checked first */
};

Registry *registry_new(const char *proc_root)
{
    Registry *registry = g_atomic_rc_box_new0(Registry);
    registry->proc_root = proc_root;
    atomic_init(&registry->next_serial, REGISTRY_FIRST_SERIAL);
    g_mutex_init(&registry->lock);
    registry->by_pid = g_hash_table_new(NULL, NULL);
    return registry;
}

Registry *registry_ref(Registry *registry)
{
    return g_atomic_rc_box_acquire(registry);
}

static void clear_registry(void *data)
{
    Registry *registry = data;
    for (GList *link; (link = g_queue_pop_head_link(&registry->all)) != NULL;)
        g_free(link->data);
    g_hash_table_unref(registry->by_pid);
    g_mutex_clear(&registry->lock);
}

void registry_unref(Registry *registry)
{
    g_atomic_rc_box_release_full(registry, clear_registry);
}

const char *registry_proc_root(const Registry *registry)
{
    return registry->proc_root;
}

static Identity *first_of(const Registry *registry, int32_t pid)
{
    return g_hash_table_lookup(registry->by_pid, GINT_TO_POINTER(pid));
}

static bool is_alive(const Registry *registry, const Identity *identity)
{
    for (const Identity *other = first_of(registry, identity->pid); other != NULL;
         other = other->next)
        if (other->start_ns > identity->start_ns)
            return false;
    return procfs_exists(registry->proc_root, identity->pid, identity->pid);
}

static void forget(Registry *registry, Identity *identity)
{
    Identity *first = first_of(registry, identity->pid);
    Identity **place = &first;
    while (*place != identity)
        place = &(*place)->next;
    *place = identity->next;
    if (first != NULL)
        g_hash_table_insert(registry->by_pid, GINT_TO_POINTER(identity->pid), first);
    else
        g_hash_table_remove(registry->by_pid, GINT_TO_POINTER(identity->pid));
    g_free(identity);
}

/* Each addition checks more than one old entry, so the table stays small without a timer. */
static void forget_some(Registry *registry, uint64_t now_ns)
{
    for (int i = 0; i < CHECKS_PER_ADDITION; i++) {
        Identity *oldest = g_queue_peek_head(&registry->all);
        if (oldest == NULL ||
            (registry->all.length < MAX_KEPT && now_ns < oldest->checked_ns + KEEP_NS))
            return;
        g_queue_pop_head_link(&registry->all);
        oldest->checked_ns = now_ns;
        if (is_alive(registry, oldest))
            g_queue_push_tail_link(&registry->all, &oldest->link);
        else
            forget(registry, oldest);
    }
}

static bool may_be_same(const Identity *a, const Identity *b)
{
    if (a->start_ticks != NO_TICKS && b->start_ticks != NO_TICKS)
        return a->start_ticks == b->start_ticks;
    return (a->asked_by & b->asked_by) == 0 && range_overlaps(a->bounds, b->bounds);
}

static uint64_t distance_ns(const Identity *a, const Identity *b)
{
    return MAX(a->start_ns, b->start_ns) - MIN(a->start_ns, b->start_ns);
}

static uint64_t identify(Registry *registry, const Identity *wanted)
{
    LOCK_SCOPE(&registry->lock);
    Identity *best = NULL;
    for (Identity *known = first_of(registry, wanted->pid); known != NULL; known = known->next)
        if (may_be_same(known, wanted) &&
            (best == NULL || distance_ns(known, wanted) < distance_ns(best, wanted)))
            best = known;
    if (best != NULL) {
        best->asked_by |= wanted->asked_by;
        best->start_ticks = MIN(best->start_ticks, wanted->start_ticks);
        return best->start_ns;
    }

    const uint64_t now_ns = clock_now_ns();
    forget_some(registry, now_ns);
    Identity *added = g_memdup2(wanted, sizeof *wanted);
    added->checked_ns = now_ns;
    added->next = first_of(registry, wanted->pid);
    added->link.data = added;
    g_hash_table_insert(registry->by_pid, GINT_TO_POINTER(added->pid), added);
    g_queue_push_tail_link(&registry->all, &added->link);
    return added->start_ns;
}

uint64_t registry_start_from_stat(Registry *registry, AskedBy asker, int32_t pid,
                                  const ProcStat *stat)
{
    const TimeRange bounds = {stat->start_ns, stat->start_ns + START_TOLERANCE_NS};
    return identify(registry, &(Identity){pid, asker, stat->start_ns, bounds, stat->start_ticks});
}

uint64_t registry_start_from_estimate(Registry *registry, AskedBy asker, int32_t pid,
                                      uint64_t estimate_ns)
{
    /* Another machine's processes have only their fork records, and need not be remembered. */
    if (registry->proc_root == NULL)
        return estimate_ns;
    const TimeRange bounds = {estimate_ns - MIN(estimate_ns, ESTIMATE_ERROR_NS), estimate_ns + 1};
    return identify(registry, &(Identity){pid, asker, estimate_ns, bounds, NO_TICKS});
}

Task registry_new_task(Registry *registry, Task task)
{
    task.serial = atomic_fetch_add(&registry->next_serial, 1);
    return task;
}

typedef struct {
    Task task;
    ProcStat process;
    ProcStat thread;
    char cgroup[];
} ReadTask;

Task *registry_read_task(Registry *registry, int32_t pid, int32_t tid, const char *name,
                         uint64_t estimate_ns)
{
    g_autofree char *cgroup = procfs_cgroup(registry->proc_root, pid, tid);
    const size_t cgroup_bytes = cgroup != NULL ? strlen(cgroup) + 1 : 1;
    ReadTask *read = g_malloc0(sizeof *read + cgroup_bytes);
    g_strlcpy(read->cgroup, cgroup != NULL ? cgroup : "", cgroup_bytes);
    const uint64_t start_ns =
        procfs_stat(registry->proc_root, pid, pid, &read->process)
            ? registry_start_from_stat(registry, ASKED_BY_ANY, pid, &read->process)
            : registry_start_from_estimate(registry, ASKED_BY_ANY, pid, estimate_ns);
    if (name != NULL)
        g_strlcpy(read->process.name, name, sizeof read->process.name);
    if (name != NULL || tid == pid || !procfs_stat(registry->proc_root, pid, tid, &read->thread))
        read->thread = read->process;
    read->task = registry_new_task(registry, (Task){0, pid, tid, start_ns, read->process.name,
                                                    read->thread.name, read->cgroup});
    return &read->task;
}

size_t registry_count(Registry *registry)
{
    LOCK_SCOPE(&registry->lock);
    return registry->all.length;
}

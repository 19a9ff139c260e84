#include "membership.h"

#include <string.h>

#include "drilltop/sampler/cgroup.h"

struct Membership {
    GHashTable *roots;
    uint64_t made_ns;
    GAsyncQueue *children;
    char *cgroup; /* as /proc/PID/cgroup spells it */
};

Membership *membership_of_processes(const int32_t *pids, size_t count)
{
    Membership *membership = g_atomic_rc_box_new0(Membership);
    membership->roots = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(membership->roots, GINT_TO_POINTER(pids[i]));
    membership->made_ns = clock_now_ns();
    membership->children = g_async_queue_new_full(g_free);
    return membership;
}

Membership *membership_of_cgroup(const char *typed)
{
    Membership *membership = g_atomic_rc_box_new0(Membership);
    membership->cgroup = cgroup_find_path(typed);
    return membership;
}

void membership_ref(Membership *membership)
{
    (void)g_atomic_rc_box_acquire(membership);
}

static void clear(gpointer data)
{
    Membership *membership = data;
    g_clear_pointer(&membership->roots, g_hash_table_unref);
    g_clear_pointer(&membership->children, g_async_queue_unref);
    g_free(membership->cgroup);
}

void membership_unref(Membership *membership)
{
    g_atomic_rc_box_release_full(membership, clear);
}

bool membership_is_root(const Membership *membership, int32_t pid, uint64_t start_ns)
{
    return membership != NULL && membership->roots != NULL &&
           start_ns <= membership->made_ns + 10 * NS_PER_MS && /* /proc counts in ticks */
           g_hash_table_contains(membership->roots, GINT_TO_POINTER(pid));
}

bool membership_has(const Membership *membership, bool descends, const char *cgroup)
{
    if (membership == NULL)
        return true;
    if (membership->cgroup == NULL || cgroup == NULL)
        return descends;
    g_autofree char *parent = g_build_filename(membership->cgroup, "/", NULL);
    return strcmp(cgroup, membership->cgroup) == 0 || g_str_has_prefix(cgroup, parent);
}

GAsyncQueue *membership_children(const Membership *membership)
{
    return membership != NULL ? membership->children : NULL;
}

GPtrArray *membership_take_children(const Membership *membership)
{
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    GAsyncQueue *queue = membership_children(membership);
    for (gint left = queue != NULL ? g_async_queue_length(queue) : 0; left > 0; left--)
        g_ptr_array_add(children, g_async_queue_pop(queue));
    return children;
}

/*
 * Usage: races WAY right|wrong
 * Two threads share a value by one of GLib's ways, used as it should be or with a planted race.
 */
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "drilltop/base/lock.h"

typedef struct {
    bool wrong;
    GMutex lock, other_lock;
    GCond changed;
    GAsyncQueue *queue;
    GArray *array;
    int *box;
    int value;
    atomic_bool touched;
} Shared;

/* The threads take turns through a relaxed flag, which orders nothing. */
static void touch(Shared *shared, int *value)
{
    (*value)++;
    atomic_store_explicit(&shared->touched, true, memory_order_relaxed);
}

static void await_touch(Shared *shared)
{
    while (!atomic_load_explicit(&shared->touched, memory_order_relaxed))
        g_usleep(1000);
}

static gpointer touch_locked(gpointer user)
{
    Shared *shared = user;
    LOCK_SCOPE(&shared->lock);
    g_array_append_val(shared->array, shared->wrong);
    touch(shared, &shared->value);
    g_cond_signal(&shared->changed);
    return NULL;
}

static void by_mutex(Shared *shared)
{
    await_touch(shared);
    LOCK_SCOPE(shared->wrong ? &shared->other_lock : &shared->lock);
    shared->value++;
}

/* Only GLib touches the array's memory. */
static void by_mutex_in_array(Shared *shared)
{
    await_touch(shared);
    LOCK_SCOPE(shared->wrong ? &shared->other_lock : &shared->lock);
    g_array_set_size(shared->array, 1000);
}

static void by_condition(Shared *shared)
{
    GMutex *lock = shared->wrong ? &shared->other_lock : &shared->lock;
    LOCK_SCOPE(lock);
    while (shared->value == 0)
        g_cond_wait_until(&shared->changed, lock, g_get_monotonic_time() + 10000);
}

static gpointer lock_both(gpointer user)
{
    Shared *shared = user;
    g_mutex_lock(&shared->lock);
    g_mutex_lock(&shared->other_lock);
    touch(shared, &shared->value);
    g_mutex_unlock(&shared->other_lock);
    g_mutex_unlock(&shared->lock);
    return NULL;
}

static void by_two_locks(Shared *shared)
{
    await_touch(shared);
    g_mutex_lock(shared->wrong ? &shared->other_lock : &shared->lock);
    g_mutex_lock(shared->wrong ? &shared->lock : &shared->other_lock);
    g_mutex_unlock(&shared->other_lock);
    g_mutex_unlock(&shared->lock);
}

static gpointer touch_and_push(gpointer user)
{
    Shared *shared = user;
    if (!shared->wrong)
        touch(shared, &shared->value);
    g_async_queue_push(shared->queue, shared);
    if (shared->wrong)
        touch(shared, &shared->value);
    return NULL;
}

static void by_queue(Shared *shared)
{
    await_touch(shared);
    ((Shared *)g_async_queue_pop(shared->queue))->value++;
}

static gpointer touch_and_release(gpointer user)
{
    Shared *shared = user;
    touch(shared, shared->box);
    g_atomic_rc_box_release(shared->box);
    return NULL;
}

static void clear_box(gpointer box)
{
    *(int *)box = 0;
}

static void by_reference(Shared *shared)
{
    await_touch(shared);
    if (shared->wrong)
        clear_box(shared->box);
    g_atomic_rc_box_release_full(shared->box, clear_box);
}

static void touch_in_pool(gpointer task, G_GNUC_UNUSED gpointer user)
{
    touch(task, &((Shared *)task)->value);
}

static void by_pool(Shared *shared)
{
    GThreadPool *pool = g_thread_pool_new(touch_in_pool, NULL, 1, true, NULL);
    shared->value++;
    g_thread_pool_push(pool, shared, NULL);
    await_touch(shared);
    if (shared->wrong)
        shared->value++;
    g_thread_pool_free(pool, false, true);
    shared->value++;
}

static gpointer intern(gpointer user)
{
    Shared *shared = user;
    touch(shared, &shared->value);
    return (gpointer)g_intern_string("shared text");
}

/* A shared table must not pass for a lock that guards anything else. */
static void by_interning(Shared *shared)
{
    await_touch(shared);
    g_usleep(10000);
    if (strlen(g_intern_string("shared text")) > 0 && shared->wrong)
        shared->value++;
}

static const struct {
    const char *name;
    GThreadFunc other;
    void (*own)(Shared *shared);
} ways[] = {
    {"mutex", touch_locked, by_mutex},
    {"array", touch_locked, by_mutex_in_array},
    {"condition", touch_locked, by_condition},
    {"lock-order", lock_both, by_two_locks},
    {"queue", touch_and_push, by_queue},
    {"reference", touch_and_release, by_reference},
    {"pool", NULL, by_pool},
    {"interning", intern, by_interning},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < G_N_ELEMENTS(ways); i++) {
        if (strcmp(argv[1], ways[i].name) != 0)
            continue;
        Shared shared = {
            .wrong = strcmp(argv[2], "wrong") == 0,
            .queue = g_async_queue_new(),
            .array = g_array_new(false, true, sizeof(bool)),
            .box = g_atomic_rc_box_acquire(g_atomic_rc_box_new0(int)),
        };
        GThread *other =
            ways[i].other != NULL ? g_thread_new("other", ways[i].other, &shared) : NULL;
        ways[i].own(&shared);
        g_clear_pointer(&other, g_thread_join);
        return 0;
    }
    return 2;
}

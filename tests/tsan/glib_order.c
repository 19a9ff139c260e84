/*
 * Tells ThreadSanitizer how GLib orders threads. GLib locks with futexes and counts references in
 * code that is not instrumented, so the sanitizer would take every guarded access for a race. In a
 * build with b_sanitize=thread these definitions come before the library's: each states the order
 * that GLib promises and calls the real function. races.c shows that real races are still found.
 */
#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Relaxed, so that the look-up itself orders nothing. */
static void *find_real(void *_Atomic *cache, const char *name)
{
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (function == NULL) {
        function = dlsym(RTLD_NEXT, name);
        atomic_store_explicit(cache, function, memory_order_relaxed);
    }
    return function;
}

#define REAL(name)                                     \
    ({                                                 \
        static void *_Atomic cache;                    \
        (__typeof__(&(name)))find_real(&cache, #name); \
    })

/* The runtime has these, and no header declares them. */
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

static int begin_private(void)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    return 0;
}

static void end_private(G_GNUC_UNUSED const int *scope)
{
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

/*
 * For a call that keeps memory of GLib's own under a lock of GLib's own. The sanitizer sees that
 * memory through malloc and memcpy, and not the lock. No code of drilltop's runs in such a call.
 */
#define PRIVATE_SCOPE \
    G_GNUC_UNUSED __attribute__((cleanup(end_private))) int scope = begin_private()

/* Locks. Described as such, they are checked for the order they are taken in as well. */

static void note_locked(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

static void note_unlocked(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    note_locked(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    note_unlocked(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_mutex_clear(GMutex *mutex)
{
    __tsan_mutex_destroy(mutex, 0);
    REAL(g_mutex_clear)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    note_unlocked(mutex);
    REAL(g_cond_wait)(cond, mutex);
    note_locked(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    note_unlocked(mutex);
    const gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    note_locked(mutex);
    return signalled;
}

/* Queues: what came before a push comes before what follows a pop. */

void g_async_queue_push(GAsyncQueue *queue, gpointer data)
{
    PRIVATE_SCOPE;
    __tsan_release(queue);
    REAL(g_async_queue_push)(queue, data);
}

void g_async_queue_push_unlocked(GAsyncQueue *queue, gpointer data)
{
    PRIVATE_SCOPE;
    __tsan_release(queue);
    REAL(g_async_queue_push_unlocked)(queue, data);
}

static gpointer popped(GAsyncQueue *queue, gpointer data)
{
    if (data != NULL)
        __tsan_acquire(queue);
    return data;
}

gpointer g_async_queue_pop(GAsyncQueue *queue)
{
    return popped(queue, REAL(g_async_queue_pop)(queue));
}

gpointer g_async_queue_try_pop(GAsyncQueue *queue)
{
    return popped(queue, REAL(g_async_queue_try_pop)(queue));
}

gpointer g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout)
{
    return popped(queue, REAL(g_async_queue_timeout_pop)(queue, timeout));
}

/* Whoever drops the last reference frees what the others pushed. The sanitizer sees this lock. */
void g_async_queue_unref(GAsyncQueue *queue)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&lock);
    REAL(g_async_queue_unref)(queue);
    pthread_mutex_unlock(&lock);
}

/* Counted references: every holder's use comes before the clearing. */

static _Thread_local GDestroyNotify pending_clear;

static void clear_box(gpointer box)
{
    __tsan_acquire(box);
    if (pending_clear != NULL)
        pending_clear(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    __tsan_release(mem_block);
    pending_clear = clear_func;
    REAL(g_atomic_rc_box_release_full)(mem_block, clear_box);
}

void g_atomic_rc_box_release(gpointer mem_block)
{
    g_atomic_rc_box_release_full(mem_block, NULL);
}

/* Pools: a push comes before its task, and every task before the end of a wait for the pool. */

typedef struct {
    GFunc run;
    gpointer user;
} PoolWork;

static void run_task(gpointer task, gpointer user)
{
    PoolWork *work = user;
    __tsan_acquire(&work->run);
    work->run(task, work->user);
    __tsan_release(&work->user);
}

/* The work is never freed: tasks can outlive a pool that was not waited for. */
GThreadPool *g_thread_pool_new(GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                               GError **error)
{
    PRIVATE_SCOPE;
    PoolWork *work = g_new(PoolWork, 1);
    *work = (PoolWork){func, user_data};
    return REAL(g_thread_pool_new)(run_task, work, max_threads, exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, gpointer data, GError **error)
{
    PRIVATE_SCOPE;
    __tsan_release(&((PoolWork *)pool->user_data)->run);
    return REAL(g_thread_pool_push)(pool, data, error);
}

gboolean g_thread_pool_set_max_threads(GThreadPool *pool, gint max_threads, GError **error)
{
    PRIVATE_SCOPE;
    return REAL(g_thread_pool_set_max_threads)(pool, max_threads, error);
}

void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait_)
{
    PRIVATE_SCOPE;
    PoolWork *work = pool->user_data;
    REAL(g_thread_pool_free)(pool, immediate, wait_);
    if (wait_)
        __tsan_acquire(&work->user);
}

/* g_once()'s quick path is inline, and acquires the status. */

typedef struct {
    GOnce *once;
    GThreadFunc run;
    gpointer argument;
} OnceWork;

static gpointer run_once(gpointer user)
{
    const OnceWork *work = user;
    gpointer result = work->run(work->argument);
    __tsan_release((void *)&work->once->status);
    return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg)
{
    gpointer result = REAL(g_once_impl)(once, run_once, &(OnceWork){once, func, arg});
    __tsan_acquire((void *)&once->status);
    return result;
}

/* Tables of constant texts that all threads share. */

const gchar *g_intern_string(const gchar *string)
{
    PRIVATE_SCOPE;
    return REAL(g_intern_string)(string);
}

const gchar *g_intern_static_string(const gchar *string)
{
    PRIVATE_SCOPE;
    return REAL(g_intern_static_string)(string);
}

GQuark g_quark_from_static_string(const gchar *string)
{
    PRIVATE_SCOPE;
    return REAL(g_quark_from_static_string)(string);
}

char *g_ref_string_new_intern(const char *str)
{
    PRIVATE_SCOPE;
    return REAL(g_ref_string_new_intern)(str);
}

void g_ref_string_release(char *str)
{
    PRIVATE_SCOPE;
    REAL(g_ref_string_release)(str);
}

const gchar *g_strerror(gint errnum)
{
    PRIVATE_SCOPE;
    return REAL(g_strerror)(errnum);
}

/* The first error makes a lock that all later ones use, and GLib publishes it unseen. */
__attribute__((constructor)) static void make_first_error(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_FAILED, ""));
}

/* The list lets scripts/test check that its tests have started every thread that there is. */
GThread *g_thread_new(const gchar *name, GThreadFunc func, gpointer data)
{
    const char *path = getenv("DRILLTOP_THREAD_LIST");
    FILE *list = path != NULL ? fopen(path, "ae") : NULL;
    if (list != NULL) {
        fprintf(list, "%s\n", name);
        fclose(list);
    }
    return REAL(g_thread_new)(name, func, data);
}

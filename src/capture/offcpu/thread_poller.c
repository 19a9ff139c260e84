#include "thread_poller.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../tasks/procfs.h"
#include "drilltop/base/clock.h"
#include "drilltop/base/privilege.h"
#include "drilltop/sampler/cgroup.h"

#define SCAN_EVERY_NS (5 * NS_PER_S)
#define STOP_WITHIN_NS NS_PER_S
#define MAX_QUEUED_THREAD_SNAPSHOTS 65536
#define MAX_QUEUED_WITH_STACKS 1024

typedef struct {
    uint64_t shortest_ns; /* between two looks at a thread */
    uint64_t longest_ns;
    uint32_t patience;     /* a sleeper is next looked at after its time asleep divided by this */
    uint32_t rest_to_work; /* how much longer the thread poller rests than it works */
} Pace;

static const Pace FOR_CHOSEN = {4 * NS_PER_MS, 100 * NS_PER_MS, 16, 50};
static const Pace FOR_EVERYONE = {40 * NS_PER_MS, 2 * NS_PER_S, 1, 200};

typedef struct {
    ThreadSnapshot last; /* owns nothing */
    uint64_t ran_ns;     /* when it was last found to have run */
    uint64_t due_ns;
    bool wants_stack;
} Subject;

typedef enum {
    ORDER_ADD,
    ORDER_POLL,
    ORDER_REST,
    ORDER_STOP,
} OrderKind;

typedef struct {
    OrderKind kind;
    int32_t pid;
    int32_t tid;
} Order;

struct ThreadPoller {
    bool everyone;
    char *cgroup;
    uint32_t stack_bytes;
    Pace pace;
    GThread *thread;
    GAsyncQueue *orders;
    GAsyncQueue *newcomers; /* ORDER_ADD, which a storm of forks sends too often to wake for each */
    GAsyncQueue *thread_snapshots;
    GAsyncQueue *farewell;
    atomic_bool overflowed;
    ThreadSnapshot *next; /* used by the thread that takes the snapshots */

    GHashTable *subjects; /* only the polling thread uses the rest */
    bool polling;
    uint64_t scan_due_ns;
    uint64_t due_ns;
};

static Subject *add_subject(ThreadPoller *thread_poller, int32_t pid, int32_t tid)
{
    Subject *subject = g_hash_table_lookup(thread_poller->subjects, GINT_TO_POINTER(tid));
    if (subject != NULL && subject->last.pid == pid)
        return subject;
    subject = g_new(Subject, 1);
    *subject = (Subject){.last = {.pid = pid, .tid = tid}};
    g_hash_table_insert(thread_poller->subjects, GINT_TO_POINTER(tid), subject);
    return subject;
}

static bool is_in_scope(const ThreadPoller *thread_poller, int32_t pid)
{
    if (pid == getpid())
        return false;
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    if (!privilege_over_others() && (stat(folder, &status) != 0 || status.st_uid != geteuid()))
        return false;
    return thread_poller->cgroup == NULL || cgroup_holds(thread_poller->cgroup, pid);
}

static void scan(ThreadPoller *thread_poller)
{
    g_autoptr(GArray) pids = procfs_processes("/proc");
    for (guint i = 0; i < pids->len; i++) {
        const int32_t pid = g_array_index(pids, int32_t, i);
        if (!is_in_scope(thread_poller, pid))
            continue;
        g_autoptr(GArray) tids = procfs_threads("/proc", pid);
        for (guint j = 0; j < tids->len; j++)
            add_subject(thread_poller, pid, g_array_index(tids, int32_t, j));
    }
    thread_poller->scan_due_ns =
        thread_poller->polling ? clock_now_ns() + SCAN_EVERY_NS : UINT64_MAX;
}

/* Most of a machine's threads never wake, and their stacks are not worth reading. */
static bool deserves_stack(const ThreadPoller *thread_poller, const Subject *subject,
                           const ThreadSnapshot *thread_snapshot)
{
    const bool has_run = subject->last.time_ns != 0;
    return thread_snapshot->uninterruptible ||
           (!thread_snapshot->kernel_thread &&
            (has_run || subject->wants_stack || !thread_poller->everyone));
}

/* False once the thread has ended. */
static bool look_at(ThreadPoller *thread_poller, Subject *subject)
{
    ThreadSnapshot now = subject->last;
    if (!thread_snapshot_read_totals(&now))
        return false;
    const bool slept_on = now.asleep && !subject->wants_stack &&
                          memcmp(&now.totals, &subject->last.totals, sizeof now.totals) == 0;
    if (!slept_on && !thread_snapshot_read_state(&now))
        return false;
    const gint queued = g_async_queue_length(thread_poller->thread_snapshots);
    if (queued < MAX_QUEUED_THREAD_SNAPSHOTS) {
        ThreadSnapshot *thread_snapshot = g_memdup2(&now, sizeof now);
        if (!slept_on && now.asleep && deserves_stack(thread_poller, subject, &now)) {
            if (queued < MAX_QUEUED_WITH_STACKS || subject->last.time_ns == 0)
                thread_snapshot_read_stack(thread_snapshot, thread_poller->stack_bytes);
            else
                thread_poller->overflowed = true;
        }
        g_async_queue_push(thread_poller->thread_snapshots, thread_snapshot);
    } else {
        thread_poller->overflowed = true;
    }
    subject->last = now;
    subject->wants_stack = false;
    if (!slept_on)
        subject->ran_ns = now.time_ns;
    const uint64_t leave_ns = (now.time_ns - subject->ran_ns) / thread_poller->pace.patience;
    subject->due_ns = now.time_ns + MIN(leave_ns, thread_poller->pace.longest_ns);
    return true;
}

static void make_round(ThreadPoller *thread_poller)
{
    const uint64_t now_ns = clock_now_ns();
    if (now_ns >= thread_poller->scan_due_ns)
        scan(thread_poller);
    for (Order *order; (order = g_async_queue_try_pop(thread_poller->newcomers)) != NULL;
         g_free(order))
        add_subject(thread_poller, order->pid, order->tid)->wants_stack = true;
    thread_poller->due_ns = thread_poller->scan_due_ns;
    GHashTableIter each;
    g_hash_table_iter_init(&each, thread_poller->subjects);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Subject *subject = value;
        const bool due = !thread_poller->polling || subject->due_ns <= now_ns;
        if ((due && !look_at(thread_poller, subject)) || !thread_poller->polling)
            g_hash_table_iter_remove(&each);
        else
            thread_poller->due_ns = MIN(thread_poller->due_ns, subject->due_ns);
    }
}

static void obey(ThreadPoller *thread_poller, const Order *order)
{
    thread_poller->due_ns = 0;
    if (order->kind == ORDER_ADD)
        return;
    thread_poller->polling = order->kind == ORDER_POLL;
    thread_poller->scan_due_ns = thread_poller->everyone ? 0 : UINT64_MAX;
}

/* Handles commands until a round is due and the rest after the last is over. False on stop. */
static bool await_round(ThreadPoller *thread_poller, uint64_t rested_ns)
{
    for (;;) {
        const uint64_t wake_ns = MAX(thread_poller->due_ns, rested_ns);
        const uint64_t wait_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        g_autofree Order *order =
            wake_ns == UINT64_MAX
                ? g_async_queue_pop(thread_poller->orders)
                : g_async_queue_timeout_pop(thread_poller->orders, wait_ns / NS_PER_US);
        if (order == NULL || order->kind == ORDER_STOP)
            return order == NULL;
        obey(thread_poller, order);
        if (order->kind != ORDER_ADD)
            rested_ns = 0;
    }
}

static void clear_thread_poller(void *data)
{
    ThreadPoller *thread_poller = data;
    g_async_queue_unref(thread_poller->orders);
    g_async_queue_unref(thread_poller->newcomers);
    g_async_queue_unref(thread_poller->thread_snapshots);
    g_async_queue_unref(thread_poller->farewell);
    g_clear_pointer(&thread_poller->next, thread_snapshot_free);
    g_hash_table_unref(thread_poller->subjects);
    g_free(thread_poller->cgroup);
}

static void *run(void *user)
{
    ThreadPoller *thread_poller = user;
    uint64_t paid_cpu_ns = 0;
    for (uint64_t rested_ns = 0; await_round(thread_poller, rested_ns);) {
        make_round(thread_poller);
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const uint64_t rest_ns = MAX((cpu_ns - paid_cpu_ns) * thread_poller->pace.rest_to_work,
                                     thread_poller->pace.shortest_ns);
        paid_cpu_ns = cpu_ns;
        /* Uneven, so that it never falls into step with a program's own rhythm. */
        rested_ns = clock_now_ns() + (uint64_t)((double)rest_ns * g_random_double_range(0.7, 1.3));
    }
    g_async_queue_push(thread_poller->farewell, thread_poller);
    g_atomic_rc_box_release_full(thread_poller, clear_thread_poller);
    return NULL;
}

ThreadPoller *thread_poller_start(const ThreadPollerOptions *options)
{
    ThreadPoller *thread_poller = g_atomic_rc_box_new(ThreadPoller);
    *thread_poller = (ThreadPoller){
        .everyone = options->everyone,
        .cgroup = g_strdup(options->cgroup),
        .stack_bytes = options->stack_bytes,
        .pace = options->everyone ? FOR_EVERYONE : FOR_CHOSEN,
        .orders = g_async_queue_new_full(g_free),
        .newcomers = g_async_queue_new_full(g_free),
        .thread_snapshots = g_async_queue_new_full((GDestroyNotify)thread_snapshot_free),
        .farewell = g_async_queue_new(),
        .subjects = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .scan_due_ns = UINT64_MAX,
        .due_ns = UINT64_MAX,
    };
    thread_poller->thread =
        g_thread_new("drilltop-waits", run, g_atomic_rc_box_acquire(thread_poller));
    return thread_poller;
}

static void send(ThreadPoller *thread_poller, Order order)
{
    g_async_queue_push(thread_poller->orders, g_memdup2(&order, sizeof order));
}

void thread_poller_stop(ThreadPoller *thread_poller)
{
    send(thread_poller, (Order){.kind = ORDER_STOP});
    if (g_async_queue_timeout_pop(thread_poller->farewell, STOP_WITHIN_NS / NS_PER_US) != NULL)
        g_thread_join(thread_poller->thread);
    else
        g_thread_unref(thread_poller->thread);
    g_atomic_rc_box_release_full(thread_poller, clear_thread_poller);
}

void thread_poller_set_polling(ThreadPoller *thread_poller, bool polling)
{
    send(thread_poller, (Order){.kind = polling ? ORDER_POLL : ORDER_REST});
}

void thread_poller_add(ThreadPoller *thread_poller, int32_t pid, int32_t tid)
{
    g_async_queue_lock(thread_poller->newcomers);
    const bool first = g_async_queue_length_unlocked(thread_poller->newcomers) == 0;
    g_async_queue_push_unlocked(thread_poller->newcomers,
                                g_memdup2(&(Order){ORDER_ADD, pid, tid}, sizeof(Order)));
    g_async_queue_unlock(thread_poller->newcomers);
    if (first)
        send(thread_poller, (Order){.kind = ORDER_ADD});
}

ThreadSnapshot *thread_poller_take(ThreadPoller *thread_poller, uint64_t until_ns)
{
    if (thread_poller->next == NULL)
        thread_poller->next = g_async_queue_try_pop(thread_poller->thread_snapshots);
    return thread_poller->next != NULL && thread_poller->next->time_ns <= until_ns
               ? g_steal_pointer(&thread_poller->next)
               : NULL;
}

bool thread_poller_take_overflow(ThreadPoller *thread_poller)
{
    return atomic_exchange(&thread_poller->overflowed, false);
}

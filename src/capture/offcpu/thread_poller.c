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
#define MAX_QUEUED_SNAPSHOTS 65536
#define MAX_QUEUED_WITH_STACKS 1024

typedef struct {
    uint64_t shortest_ns; /* between two looks at a thread */
    uint64_t longest_ns;
    uint32_t
        backoff_divisor;   /* a sleeper is next looked at after its time asleep divided by this */
    uint32_t rest_to_work; /* how much longer the thread poller rests than it works */
} PollingPace;

static const PollingPace FOR_CHOSEN = {4 * NS_PER_MS, 100 * NS_PER_MS, 16, 50};
static const PollingPace FOR_EVERYONE = {40 * NS_PER_MS, 2 * NS_PER_S, 1, 200};

typedef struct {
    ThreadSnapshot last; /* owns nothing */
    uint64_t ran_ns;     /* when it was last found to have run */
    uint64_t due_ns;
    bool wants_stack;
} PolledThread;

typedef enum {
    POLLER_ADD,
    POLLER_POLL,
    POLLER_REST,
    POLLER_STOP,
} PollerCommandKind;

typedef struct {
    PollerCommandKind kind;
    int32_t pid;
    int32_t tid;
} PollerCommand;

struct ThreadPoller {
    bool everyone;
    char *cgroup;
    uint32_t stack_bytes;
    PollingPace pace;
    GThread *thread;
    GAsyncQueue *commands;
    GAsyncQueue
        *new_threads; /* POLLER_ADD, which a storm of forks sends too often to wake for each */
    GAsyncQueue *snapshots;
    GAsyncQueue *finished;
    atomic_bool overflowed;
    ThreadSnapshot *next; /* used by the thread that takes the snapshots */

    GHashTable *threads; /* only the polling thread uses the rest */
    bool polling;
    uint64_t scan_due_ns;
    uint64_t due_ns;
};

static PolledThread *add_thread(ThreadPoller *poller, int32_t pid, int32_t tid)
{
    PolledThread *thread = g_hash_table_lookup(poller->threads, GINT_TO_POINTER(tid));
    if (thread != NULL && thread->last.pid == pid)
        return thread;
    thread = g_new(PolledThread, 1);
    *thread = (PolledThread){.last = {.pid = pid, .tid = tid}};
    g_hash_table_insert(poller->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static bool is_in_scope(const ThreadPoller *poller, int32_t pid)
{
    if (pid == getpid())
        return false;
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    if (!privilege_over_others() && (stat(folder, &status) != 0 || status.st_uid != geteuid()))
        return false;
    return poller->cgroup == NULL || cgroup_holds(poller->cgroup, pid);
}

static void scan(ThreadPoller *poller)
{
    g_autoptr(GArray) pids = procfs_processes("/proc");
    for (guint i = 0; i < pids->len; i++) {
        const int32_t pid = g_array_index(pids, int32_t, i);
        if (!is_in_scope(poller, pid))
            continue;
        g_autoptr(GArray) tids = procfs_threads("/proc", pid);
        for (guint j = 0; j < tids->len; j++)
            add_thread(poller, pid, g_array_index(tids, int32_t, j));
    }
    poller->scan_due_ns = poller->polling ? clock_now_ns() + SCAN_EVERY_NS : UINT64_MAX;
}

/* Most of a machine's threads never wake, and their stacks are not worth reading. */
static bool deserves_stack(const ThreadPoller *poller, const PolledThread *thread,
                           const ThreadSnapshot *snapshot)
{
    const bool has_run = thread->last.time_ns != 0;
    return snapshot->uninterruptible ||
           (!snapshot->kernel_thread && (has_run || thread->wants_stack || !poller->everyone));
}

/* False once the thread has ended. */
static bool look_at(ThreadPoller *poller, PolledThread *thread)
{
    ThreadSnapshot now = thread->last;
    if (!thread_snapshot_read_totals(&now))
        return false;
    const bool slept_on = now.asleep && !thread->wants_stack &&
                          memcmp(&now.totals, &thread->last.totals, sizeof now.totals) == 0;
    if (!slept_on && !thread_snapshot_read_state(&now))
        return false;
    const gint queued = g_async_queue_length(poller->snapshots);
    if (queued < MAX_QUEUED_SNAPSHOTS) {
        ThreadSnapshot *snapshot = g_memdup2(&now, sizeof now);
        if (!slept_on && now.asleep && deserves_stack(poller, thread, &now)) {
            if (queued < MAX_QUEUED_WITH_STACKS || thread->last.time_ns == 0)
                thread_snapshot_read_stack(snapshot, poller->stack_bytes);
            else
                poller->overflowed = true;
        }
        g_async_queue_push(poller->snapshots, snapshot);
    } else {
        poller->overflowed = true;
    }
    thread->last = now;
    thread->wants_stack = false;
    if (!slept_on)
        thread->ran_ns = now.time_ns;
    const uint64_t leave_ns = (now.time_ns - thread->ran_ns) / poller->pace.backoff_divisor;
    thread->due_ns = now.time_ns + MIN(leave_ns, poller->pace.longest_ns);
    return true;
}

static void make_round(ThreadPoller *poller)
{
    const uint64_t now_ns = clock_now_ns();
    if (now_ns >= poller->scan_due_ns)
        scan(poller);
    for (PollerCommand *command; (command = g_async_queue_try_pop(poller->new_threads)) != NULL;
         g_free(command))
        add_thread(poller, command->pid, command->tid)->wants_stack = true;
    poller->due_ns = poller->scan_due_ns;
    GHashTableIter each;
    g_hash_table_iter_init(&each, poller->threads);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        PolledThread *thread = value;
        const bool due = !poller->polling || thread->due_ns <= now_ns;
        if ((due && !look_at(poller, thread)) || !poller->polling)
            g_hash_table_iter_remove(&each);
        else
            poller->due_ns = MIN(poller->due_ns, thread->due_ns);
    }
}

static void handle_command(ThreadPoller *poller, const PollerCommand *command)
{
    poller->due_ns = 0;
    if (command->kind == POLLER_ADD)
        return;
    poller->polling = command->kind == POLLER_POLL;
    poller->scan_due_ns = poller->everyone ? 0 : UINT64_MAX;
}

/* Handles commands until a round is due and the rest after the last is over. False on stop. */
static bool await_round(ThreadPoller *poller, uint64_t rested_ns)
{
    for (;;) {
        const uint64_t wake_ns = MAX(poller->due_ns, rested_ns);
        const uint64_t wait_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        g_autofree PollerCommand *command =
            wake_ns == UINT64_MAX
                ? g_async_queue_pop(poller->commands)
                : g_async_queue_timeout_pop(poller->commands, wait_ns / NS_PER_US);
        if (command == NULL || command->kind == POLLER_STOP)
            return command == NULL;
        handle_command(poller, command);
        if (command->kind != POLLER_ADD)
            rested_ns = 0;
    }
}

static void clear_thread_poller(void *data)
{
    ThreadPoller *poller = data;
    g_async_queue_unref(poller->commands);
    g_async_queue_unref(poller->new_threads);
    g_async_queue_unref(poller->snapshots);
    g_async_queue_unref(poller->finished);
    g_clear_pointer(&poller->next, thread_snapshot_free);
    g_hash_table_unref(poller->threads);
    g_free(poller->cgroup);
}

static void *run(void *user)
{
    ThreadPoller *poller = user;
    uint64_t paid_cpu_ns = 0;
    for (uint64_t rested_ns = 0; await_round(poller, rested_ns);) {
        make_round(poller);
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const uint64_t rest_ns =
            MAX((cpu_ns - paid_cpu_ns) * poller->pace.rest_to_work, poller->pace.shortest_ns);
        paid_cpu_ns = cpu_ns;
        /* Uneven, so that it never falls into step with a program's own rhythm. */
        rested_ns = clock_now_ns() + (uint64_t)((double)rest_ns * g_random_double_range(0.7, 1.3));
    }
    g_async_queue_push(poller->finished, poller);
    g_atomic_rc_box_release_full(poller, clear_thread_poller);
    return NULL;
}

ThreadPoller *thread_poller_start(const ThreadPollerOptions *options)
{
    ThreadPoller *poller = g_atomic_rc_box_new(ThreadPoller);
    *poller = (ThreadPoller){
        .everyone = options->everyone,
        .cgroup = g_strdup(options->cgroup),
        .stack_bytes = options->stack_bytes,
        .pace = options->everyone ? FOR_EVERYONE : FOR_CHOSEN,
        .commands = g_async_queue_new_full(g_free),
        .new_threads = g_async_queue_new_full(g_free),
        .snapshots = g_async_queue_new_full((GDestroyNotify)thread_snapshot_free),
        .finished = g_async_queue_new(),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .scan_due_ns = UINT64_MAX,
        .due_ns = UINT64_MAX,
    };
    poller->thread = g_thread_new("drilltop-waits", run, g_atomic_rc_box_acquire(poller));
    return poller;
}

static void send(ThreadPoller *poller, PollerCommand command)
{
    g_async_queue_push(poller->commands, g_memdup2(&command, sizeof command));
}

void thread_poller_stop(ThreadPoller *poller)
{
    send(poller, (PollerCommand){.kind = POLLER_STOP});
    if (g_async_queue_timeout_pop(poller->finished, STOP_WITHIN_NS / NS_PER_US) != NULL)
        g_thread_join(poller->thread);
    else
        g_thread_unref(poller->thread);
    g_atomic_rc_box_release_full(poller, clear_thread_poller);
}

void thread_poller_set_polling(ThreadPoller *poller, bool polling)
{
    send(poller, (PollerCommand){.kind = polling ? POLLER_POLL : POLLER_REST});
}

void thread_poller_add(ThreadPoller *poller, int32_t pid, int32_t tid)
{
    g_async_queue_lock(poller->new_threads);
    const bool first = g_async_queue_length_unlocked(poller->new_threads) == 0;
    g_async_queue_push_unlocked(
        poller->new_threads,
        g_memdup2(&(PollerCommand){POLLER_ADD, pid, tid}, sizeof(PollerCommand)));
    g_async_queue_unlock(poller->new_threads);
    if (first)
        send(poller, (PollerCommand){.kind = POLLER_ADD});
}

ThreadSnapshot *thread_poller_take(ThreadPoller *poller, uint64_t until_ns)
{
    if (poller->next == NULL)
        poller->next = g_async_queue_try_pop(poller->snapshots);
    return poller->next != NULL && poller->next->time_ns <= until_ns
               ? g_steal_pointer(&poller->next)
               : NULL;
}

bool thread_poller_take_overflow(ThreadPoller *poller)
{
    return atomic_exchange(&poller->overflowed, false);
}

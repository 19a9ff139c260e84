#include "prober.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../procfs.h"
#include "drilltop/base/clock.h"
#include "drilltop/base/privilege.h"
#include "drilltop/sampler/cgroup.h"

#define SCAN_EVERY_NS (5 * NS_PER_S)
#define STOP_WITHIN_NS NS_PER_S
#define MAX_QUEUED_SIGHTINGS 65536
#define MAX_QUEUED_WITH_STACKS 1024

typedef struct {
    uint64_t shortest_ns; /* between two looks at a thread */
    uint64_t longest_ns;
    uint32_t patience;     /* one that has slept for a time is left for this part of that time */
    uint32_t rest_to_work; /* how much longer the prober rests than it works */
} Pace;

static const Pace FOR_CHOSEN = {4 * NS_PER_MS, 100 * NS_PER_MS, 16, 50};
static const Pace FOR_EVERYONE = {40 * NS_PER_MS, 2 * NS_PER_S, 1, 200};

typedef struct {
    Sighting last;   /* owns nothing */
    uint64_t ran_ns; /* when it was last found to have run */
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

struct Prober {
    bool everyone;
    char *cgroup;
    uint32_t stack_bytes;
    Pace pace;
    GThread *thread;
    GAsyncQueue *orders;
    GAsyncQueue *newcomers; /* ORDER_ADD, which a storm of forks sends too often to wake for each */
    GAsyncQueue *sightings;
    GAsyncQueue *farewell;
    atomic_bool overflowed;
    Sighting *next; /* the directing thread's */

    GHashTable *subjects; /* the rest is the probing thread's */
    bool polling;
    uint64_t scan_due_ns;
    uint64_t due_ns;
};

static Subject *add_subject(Prober *prober, int32_t pid, int32_t tid)
{
    Subject *subject = g_hash_table_lookup(prober->subjects, GINT_TO_POINTER(tid));
    if (subject != NULL && subject->last.pid == pid)
        return subject;
    subject = g_new(Subject, 1);
    *subject = (Subject){.last = {.pid = pid, .tid = tid}};
    g_hash_table_insert(prober->subjects, GINT_TO_POINTER(tid), subject);
    return subject;
}

static bool is_in_scope(const Prober *prober, int32_t pid)
{
    if (pid == getpid())
        return false;
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    if (!privilege_over_others() && (stat(folder, &status) != 0 || status.st_uid != geteuid()))
        return false;
    return prober->cgroup == NULL || cgroup_holds(prober->cgroup, pid);
}

static void scan(Prober *prober)
{
    g_autoptr(GArray) pids = procfs_processes("/proc");
    for (guint i = 0; i < pids->len; i++) {
        const int32_t pid = g_array_index(pids, int32_t, i);
        if (!is_in_scope(prober, pid))
            continue;
        g_autoptr(GArray) tids = procfs_threads("/proc", pid);
        for (guint j = 0; j < tids->len; j++)
            add_subject(prober, pid, g_array_index(tids, int32_t, j));
    }
    prober->scan_due_ns = prober->polling ? clock_now_ns() + SCAN_EVERY_NS : UINT64_MAX;
}

/* Most of a machine's threads never wake, and their stacks are not worth reading. */
static bool deserves_stack(const Prober *prober, const Subject *subject, const Sighting *sighting)
{
    const bool has_run = subject->last.time_ns != 0;
    return sighting->uninterruptible ||
           (!sighting->kernel_thread && (has_run || subject->wants_stack || !prober->everyone));
}

/* False once the thread has ended. */
static bool look_at(Prober *prober, Subject *subject)
{
    Sighting now = subject->last;
    if (!sighting_read_totals(&now))
        return false;
    const bool slept_on = now.asleep && !subject->wants_stack &&
                          memcmp(&now.totals, &subject->last.totals, sizeof now.totals) == 0;
    if (!slept_on && !sighting_read_state(&now))
        return false;
    const gint queued = g_async_queue_length(prober->sightings);
    if (queued < MAX_QUEUED_SIGHTINGS) {
        Sighting *sighting = g_memdup2(&now, sizeof now);
        if (!slept_on && now.asleep && deserves_stack(prober, subject, &now)) {
            if (queued < MAX_QUEUED_WITH_STACKS || subject->last.time_ns == 0)
                sighting_read_stack(sighting, prober->stack_bytes);
            else
                prober->overflowed = true;
        }
        g_async_queue_push(prober->sightings, sighting);
    } else {
        prober->overflowed = true;
    }
    subject->last = now;
    subject->wants_stack = false;
    if (!slept_on)
        subject->ran_ns = now.time_ns;
    const uint64_t leave_ns = (now.time_ns - subject->ran_ns) / prober->pace.patience;
    subject->due_ns = now.time_ns + MIN(leave_ns, prober->pace.longest_ns);
    return true;
}

static void make_round(Prober *prober)
{
    const uint64_t now_ns = clock_now_ns();
    if (now_ns >= prober->scan_due_ns)
        scan(prober);
    for (Order *order; (order = g_async_queue_try_pop(prober->newcomers)) != NULL; g_free(order))
        add_subject(prober, order->pid, order->tid)->wants_stack = true;
    prober->due_ns = prober->scan_due_ns;
    GHashTableIter each;
    g_hash_table_iter_init(&each, prober->subjects);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Subject *subject = value;
        const bool due = !prober->polling || subject->due_ns <= now_ns;
        if ((due && !look_at(prober, subject)) || !prober->polling)
            g_hash_table_iter_remove(&each);
        else
            prober->due_ns = MIN(prober->due_ns, subject->due_ns);
    }
}

static void obey(Prober *prober, const Order *order)
{
    prober->due_ns = 0;
    if (order->kind == ORDER_ADD)
        return;
    prober->polling = order->kind == ORDER_POLL;
    prober->scan_due_ns = prober->everyone ? 0 : UINT64_MAX;
}

/* Obeys orders until a round is due and paid for. False once it is told to stop. */
static bool await_round(Prober *prober, uint64_t rested_ns)
{
    for (;;) {
        const uint64_t wake_ns = MAX(prober->due_ns, rested_ns);
        const uint64_t wait_ns = range_length_ns((TimeRange){clock_now_ns(), wake_ns});
        g_autofree Order *order =
            wake_ns == UINT64_MAX ? g_async_queue_pop(prober->orders)
                                  : g_async_queue_timeout_pop(prober->orders, wait_ns / NS_PER_US);
        if (order == NULL || order->kind == ORDER_STOP)
            return order == NULL;
        obey(prober, order);
        if (order->kind != ORDER_ADD)
            rested_ns = 0;
    }
}

static void clear_prober(void *data)
{
    Prober *prober = data;
    g_async_queue_unref(prober->orders);
    g_async_queue_unref(prober->newcomers);
    g_async_queue_unref(prober->sightings);
    g_async_queue_unref(prober->farewell);
    g_clear_pointer(&prober->next, sighting_free);
    g_hash_table_unref(prober->subjects);
    g_free(prober->cgroup);
}

static void *run(void *user)
{
    Prober *prober = user;
    uint64_t paid_cpu_ns = 0;
    for (uint64_t rested_ns = 0; await_round(prober, rested_ns);) {
        make_round(prober);
        const uint64_t cpu_ns = clock_thread_cpu_ns();
        const uint64_t rest_ns =
            MAX((cpu_ns - paid_cpu_ns) * prober->pace.rest_to_work, prober->pace.shortest_ns);
        paid_cpu_ns = cpu_ns;
        /* Uneven, so that it never falls into step with a program's own rhythm. */
        rested_ns = clock_now_ns() + (uint64_t)((double)rest_ns * g_random_double_range(0.7, 1.3));
    }
    g_async_queue_push(prober->farewell, prober);
    g_atomic_rc_box_release_full(prober, clear_prober);
    return NULL;
}

Prober *prober_start(const ProberOptions *options)
{
    Prober *prober = g_atomic_rc_box_new(Prober);
    *prober = (Prober){
        .everyone = options->everyone,
        .cgroup = g_strdup(options->cgroup),
        .stack_bytes = options->stack_bytes,
        .pace = options->everyone ? FOR_EVERYONE : FOR_CHOSEN,
        .orders = g_async_queue_new_full(g_free),
        .newcomers = g_async_queue_new_full(g_free),
        .sightings = g_async_queue_new_full((GDestroyNotify)sighting_free),
        .farewell = g_async_queue_new(),
        .subjects = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .scan_due_ns = UINT64_MAX,
        .due_ns = UINT64_MAX,
    };
    prober->thread = g_thread_new("drilltop-probe", run, g_atomic_rc_box_acquire(prober));
    return prober;
}

static void send(Prober *prober, Order order)
{
    g_async_queue_push(prober->orders, g_memdup2(&order, sizeof order));
}

void prober_stop(Prober *prober)
{
    send(prober, (Order){.kind = ORDER_STOP});
    if (g_async_queue_timeout_pop(prober->farewell, STOP_WITHIN_NS / NS_PER_US) != NULL)
        g_thread_join(prober->thread);
    else
        g_thread_unref(prober->thread);
    g_atomic_rc_box_release_full(prober, clear_prober);
}

void prober_set_polling(Prober *prober, bool polling)
{
    send(prober, (Order){.kind = polling ? ORDER_POLL : ORDER_REST});
}

void prober_add(Prober *prober, int32_t pid, int32_t tid)
{
    g_async_queue_lock(prober->newcomers);
    const bool first = g_async_queue_length_unlocked(prober->newcomers) == 0;
    g_async_queue_push_unlocked(prober->newcomers,
                                g_memdup2(&(Order){ORDER_ADD, pid, tid}, sizeof(Order)));
    g_async_queue_unlock(prober->newcomers);
    if (first)
        send(prober, (Order){.kind = ORDER_ADD});
}

Sighting *prober_take(Prober *prober, uint64_t until_ns)
{
    if (prober->next == NULL)
        prober->next = g_async_queue_try_pop(prober->sightings);
    return prober->next != NULL && prober->next->time_ns <= until_ns
               ? g_steal_pointer(&prober->next)
               : NULL;
}

bool prober_take_overflow(Prober *prober)
{
    return atomic_exchange(&prober->overflowed, false);
}

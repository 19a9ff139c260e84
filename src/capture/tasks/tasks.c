#include "tasks.h"

#include <string.h>

#include "cgroup_names.h"
#include "drilltop/base/clock.h"
#include "procfs.h"

#define UNKNOWN_NAME "[unknown]"
/* A task goes on running, to free its memory, after its EXIT record. */
#define LINGER_NS (2 * NS_PER_S)
#define MAX_LINGERING 8192
#define SWEEP_EVERY_NS (60 * NS_PER_S)

typedef struct {
    int32_t pid;
    int32_t parent_pid;
    uint64_t start_ns;
    char name[TASK_NAME_BYTES];
    bool awaits_exec;
    GQueue threads; /* it lives as long as any of them */
} TrackedProcess;

typedef struct {
    Task task; /* a serial of 0 means that it has changed since it was last given out */
    TrackedProcess *process;
    char name[TASK_NAME_BYTES];
    char *cgroup; /* NULL until it is first sampled */
    uint64_t cgroup_id;
    uint64_t cgroup_check_ns; /* when to look for a move on cgroup v1 */
    uint32_t epoch;
    uint64_t last_seen_ns; /* once it has exited; else 0 */
    GList in_process;
    GList in_lingering;
} TrackedThread;

struct Tasks {
    Registry *registry;
    const char *proc_root;
    bool restricted;
    uint64_t began_ns;
    GHashTable *processes;
    GHashTable *threads;
    GQueue lingering; /* least recently seen first */
    CgroupNames *cgroups;
    uint32_t epoch; /* rises whenever side-band records are lost */
    uint32_t swept_epoch;
    uint64_t swept_ns;
};

static void *lookup(GHashTable *table, int32_t id)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static void stop_lingering(Tasks *tasks, TrackedThread *thread)
{
    if (thread->last_seen_ns != 0)
        g_queue_unlink(&tasks->lingering, &thread->in_lingering);
    thread->last_seen_ns = 0;
}

static void remove_thread(Tasks *tasks, TrackedThread *thread)
{
    TrackedProcess *process = thread->process;
    stop_lingering(tasks, thread);
    g_queue_unlink(&process->threads, &thread->in_process);
    g_hash_table_remove(tasks->threads, GINT_TO_POINTER(thread->task.tid));
    g_free(thread->cgroup);
    g_free(thread);
    if (g_queue_is_empty(&process->threads))
        g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
}

/* Forgets whichever process and thread last had this id. */
static void free_id(Tasks *tasks, int32_t id)
{
    for (TrackedProcess *process; (process = lookup(tasks->processes, id)) != NULL;)
        remove_thread(tasks, process->threads.head->data);
    TrackedThread *thread = lookup(tasks->threads, id);
    if (thread != NULL)
        remove_thread(tasks, thread);
}

static void linger(Tasks *tasks, TrackedThread *thread, uint64_t time_ns)
{
    stop_lingering(tasks, thread);
    thread->last_seen_ns = MAX(time_ns, 1);
    g_queue_push_tail_link(&tasks->lingering, &thread->in_lingering);
    if (tasks->lingering.length > MAX_LINGERING)
        remove_thread(tasks, tasks->lingering.head->data);
}

/* The tid must be free. */
static TrackedThread *add_thread(Tasks *tasks, TrackedProcess *process, int32_t tid,
                                 const char *name)
{
    TrackedThread *thread = g_new(TrackedThread, 1);
    *thread = (TrackedThread){
        .task = {.pid = process->pid, .tid = tid},
        .process = process,
        .epoch = tasks->epoch,
        .in_process.data = thread,
        .in_lingering.data = thread,
    };
    g_strlcpy(thread->name, name, sizeof thread->name);
    g_queue_push_tail_link(&process->threads, &thread->in_process);
    g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static TrackedProcess *add_process(Tasks *tasks, int32_t pid, const ProcStat *stat)
{
    free_id(tasks, pid);
    TrackedProcess *process = g_new(TrackedProcess, 1);
    *process =
        (TrackedProcess){.pid = pid, .parent_pid = stat->parent_pid, .start_ns = stat->start_ns};
    g_strlcpy(process->name, stat->name, sizeof process->name);
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
    add_thread(tasks, process, pid, stat->name);
    return process;
}

/* Adds the process whose stat file this is. */
static TrackedProcess *add_read_process(Tasks *tasks, int32_t pid, ProcStat stat)
{
    stat.start_ns = registry_start_from_stat(tasks->registry, ASKED_BY_ANY, pid, &stat);
    return add_process(tasks, pid, &stat);
}

static void rename_process(TrackedProcess *process, const char *name)
{
    if (strcmp(process->name, name) == 0)
        return;
    g_strlcpy(process->name, name, sizeof process->name);
    for (GList *link = process->threads.head; link != NULL; link = link->next)
        ((TrackedThread *)link->data)->task.serial = 0;
}

static void rename_thread(TrackedThread *thread, const char *name)
{
    if (strcmp(thread->name, name) != 0)
        thread->task.serial = 0;
    g_strlcpy(thread->name, name, sizeof thread->name);
    if (thread->task.tid == thread->task.pid)
        rename_process(thread->process, name);
}

/* False if the task is gone, or if its id has since passed to a newer one. */
static bool read_as_of(const Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns,
                       ProcStat *stat)
{
    return procfs_stat(tasks->proc_root, pid, tid, stat) &&
           stat->start_ns <= time_ns + START_TOLERANCE_NS;
}

static TrackedProcess *find_process(Tasks *tasks, int32_t pid, uint64_t time_ns)
{
    TrackedProcess *process = lookup(tasks->processes, pid);
    if (process != NULL || tasks->restricted || pid <= 0)
        return process;
    ProcStat stat;
    if (read_as_of(tasks, pid, pid, time_ns, &stat))
        return add_read_process(tasks, pid, stat);
    process = add_process(tasks, pid, &(ProcStat){.name = UNKNOWN_NAME});
    if (tasks->proc_root != NULL)
        linger(tasks, process->threads.head->data, time_ns);
    return process;
}

/* After a loss, its name may have changed, or its pid may be another process's. */
static void recheck(Tasks *tasks, TrackedThread *thread, uint64_t time_ns)
{
    TrackedProcess *process = thread->process;
    thread->epoch = tasks->epoch;
    ProcStat stat;
    if (!read_as_of(tasks, process->pid, process->pid, time_ns, &stat))
        return;
    if (stat.start_ns > process->start_ns + START_TOLERANCE_NS) {
        free_id(tasks, process->pid);
        return;
    }
    rename_process(process, stat.name);
    if (read_as_of(tasks, process->pid, thread->task.tid, time_ns, &stat))
        rename_thread(thread, stat.name);
}

static TrackedThread *find_thread(Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns)
{
    TrackedThread *thread = lookup(tasks->threads, tid);
    if (thread != NULL && thread->task.pid != pid)
        free_id(tasks, tid);
    else if (thread != NULL && thread->epoch != tasks->epoch)
        recheck(tasks, thread, time_ns);
    else if (thread != NULL)
        return thread;

    TrackedProcess *process = find_process(tasks, pid, time_ns);
    thread = lookup(tasks->threads, tid);
    if (process == NULL || thread != NULL)
        return thread;
    ProcStat stat;
    if (read_as_of(tasks, pid, tid, time_ns, &stat))
        return add_thread(tasks, process, tid, stat.name);
    thread = add_thread(tasks, process, tid, process->name);
    if (tasks->proc_root != NULL)
        linger(tasks, thread, time_ns);
    return thread;
}

/* A parent with two sets of perf events reports each fork twice, microseconds apart. */
static uint64_t start_of_child(const Tasks *tasks, const Record *fork)
{
    const TrackedThread *known = lookup(tasks->threads, fork->pid);
    const bool repeated = known != NULL && known->last_seen_ns == 0;
    return registry_start_from_estimate(
        tasks->registry, repeated ? ASKED_BY_ANY : ASKED_BY_FORK_RECORD, fork->pid, fork->time_ns);
}

static bool apply_fork(Tasks *tasks, const Record *record)
{
    if (record->tid <= 0)
        return false;
    const uint64_t start_ns = record->pid == record->tid ? start_of_child(tasks, record) : 0;
    free_id(tasks, record->tid);
    const TrackedThread *parent =
        find_thread(tasks, record->parent.pid, record->parent.tid, record->time_ns);
    if (parent == NULL && tasks->restricted)
        return false;
    ProcStat stat = {.parent_pid = record->parent.pid, .start_ns = start_ns};
    g_strlcpy(stat.name, parent != NULL ? parent->name : UNKNOWN_NAME, sizeof stat.name);
    /* It starts in its parent's cgroup, which saves reading /proc. Its samples show any move. */
    const uint64_t cgroup_id = parent != NULL ? parent->cgroup_id : 0;
    g_autofree char *cgroup = cgroup_id != 0 ? g_strdup(parent->cgroup) : NULL;
    if (record->pid == record->tid)
        add_process(tasks, record->pid, &stat);
    else if (parent != NULL && parent->task.pid == record->pid && record->parent.tid != record->tid)
        add_thread(tasks, parent->process, record->tid, stat.name);
    TrackedThread *child = lookup(tasks->threads, record->tid);
    if (child != NULL && child->cgroup == NULL) {
        child->cgroup = g_steal_pointer(&cgroup);
        child->cgroup_id = cgroup_id;
    }
    return true;
}

/* Exec ends all other threads, and the one that is left takes the leader's id. */
static bool apply_exec(Tasks *tasks, const Record *record)
{
    const TrackedProcess *process = find_process(tasks, record->pid, record->time_ns);
    if (process == NULL)
        return false;
    ProcStat stat = {.parent_pid = process->parent_pid, .start_ns = process->start_ns};
    g_strlcpy(stat.name, record->comm, sizeof stat.name);
    add_process(tasks, record->pid, &stat);
    return true;
}

bool tasks_apply(Tasks *tasks, const Record *record)
{
    TrackedThread *thread;
    switch (record->type) {
    case PERF_RECORD_FORK:
        return apply_fork(tasks, record);
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            return apply_exec(tasks, record);
        thread = find_thread(tasks, record->pid, record->tid, record->time_ns);
        if (thread != NULL)
            rename_thread(thread, record->comm);
        return thread != NULL;
    case PERF_RECORD_EXIT:
        thread = lookup(tasks->threads, record->tid);
        if (thread != NULL)
            linger(tasks, thread, record->time_ns);
        break;
    case PERF_RECORD_CGROUP:
        cgroup_names_add(tasks->cgroups, record->cgroup.id, record->cgroup.path);
        break;
    default:
        break;
    }
    return record->pid > 0 && (!tasks->restricted || lookup(tasks->processes, record->pid) != NULL);
}

const Task *tasks_find(Tasks *tasks, const Record *sample)
{
    /* At the very end of an exit, a thread has no id any more. */
    const int32_t tid = sample->tid > 0 ? sample->tid : sample->pid;
    TrackedThread *thread = find_thread(tasks, sample->pid, tid, sample->time_ns);
    if (thread == NULL || thread->process->awaits_exec)
        return NULL;
    if (thread->last_seen_ns != 0)
        linger(tasks, thread, sample->time_ns);

    const TrackedProcess *process = thread->process;
    if (thread->cgroup == NULL || thread->cgroup_id != sample->sample.cgroup_id) {
        g_free(thread->cgroup);
        thread->cgroup_id = sample->sample.cgroup_id;
        thread->cgroup = cgroup_names_find(tasks->cgroups, thread->cgroup_id, process->pid, tid,
                                           process->parent_pid);
        thread->task.serial = 0;
        thread->cgroup_check_ns = 0;
    }
    if (sample->time_ns >= thread->cgroup_check_ns) {
        thread->cgroup_check_ns = sample->time_ns + NS_PER_S;
        char *moved = cgroup_names_find_move(tasks->cgroups, thread->cgroup, process->pid, tid,
                                             process->parent_pid);
        if (moved != NULL) {
            g_free(thread->cgroup);
            thread->cgroup = moved;
            thread->task.serial = 0;
        }
    }
    if (thread->task.serial == 0)
        thread->task =
            registry_new_task(tasks->registry, (Task){0, process->pid, tid, process->start_ns,
                                                      process->name, thread->name, thread->cgroup});
    return &thread->task;
}

const Task *tasks_find_alive(Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns)
{
    const TrackedThread *thread = find_thread(tasks, pid, tid, time_ns);
    if (thread == NULL || thread->last_seen_ns != 0)
        return NULL;
    return tasks_find(tasks, &(Record){.pid = pid,
                                       .tid = tid,
                                       .time_ns = time_ns,
                                       .sample.cgroup_id = thread->cgroup_id});
}

void tasks_load(Tasks *tasks, int32_t pid, bool from_exec)
{
    ProcStat stat;
    if (!procfs_stat(tasks->proc_root, pid, pid, &stat))
        return;
    add_read_process(tasks, pid, stat)->awaits_exec = from_exec;
    g_autoptr(GArray) tids = procfs_threads(tasks->proc_root, pid);
    for (guint i = 0; i < tids->len; i++)
        find_thread(tasks, pid, g_array_index(tids, int32_t, i), clock_now_ns());
}

void tasks_lost(Tasks *tasks)
{
    tasks->epoch++;
}

/* Finds threads whose EXIT record was lost, or came before they were first met. */
static void sweep(Tasks *tasks, uint64_t time_ns)
{
    g_autoptr(GArray) gone = g_array_new(false, false, sizeof(int32_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tasks->threads);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const TrackedThread *thread = value;
        if (thread->last_seen_ns == 0 &&
            !procfs_exists(tasks->proc_root, thread->task.pid, thread->task.tid))
            g_array_append_val(gone, thread->task.tid);
    }
    for (guint i = 0; i < gone->len; i++)
        linger(tasks, lookup(tasks->threads, g_array_index(gone, int32_t, i)), time_ns);
}

/* Finds children whose FORK record was lost. In pid order, parents nearly always come first. */
static void adopt_children(Tasks *tasks)
{
    g_autoptr(GArray) pids = procfs_processes(tasks->proc_root);
    for (guint i = 0; i < pids->len; i++) {
        const int32_t pid = g_array_index(pids, int32_t, i);
        ProcStat stat;
        if (lookup(tasks->processes, pid) == NULL &&
            procfs_stat(tasks->proc_root, pid, pid, &stat) &&
            stat.start_ns + START_TOLERANCE_NS >= tasks->began_ns &&
            lookup(tasks->processes, stat.parent_pid) != NULL)
            tasks_load(tasks, pid, false);
    }
}

void tasks_tidy(Tasks *tasks, uint64_t time_ns)
{
    const bool lost = tasks->swept_epoch != tasks->epoch;
    if (tasks->proc_root != NULL && (lost || time_ns > tasks->swept_ns + SWEEP_EVERY_NS)) {
        tasks->swept_epoch = tasks->epoch;
        tasks->swept_ns = time_ns;
        sweep(tasks, time_ns);
    }
    if (lost && tasks->restricted)
        adopt_children(tasks);
    for (TrackedThread *oldest; (oldest = g_queue_peek_head(&tasks->lingering)) != NULL &&
                                oldest->last_seen_ns + LINGER_NS < time_ns;)
        remove_thread(tasks, oldest);
}

bool tasks_has_process(const Tasks *tasks, int32_t pid)
{
    return lookup(tasks->processes, pid) != NULL;
}

size_t tasks_count(const Tasks *tasks)
{
    return g_hash_table_size(tasks->threads);
}

Tasks *tasks_new(Registry *registry, bool restricted)
{
    const char *proc_root = registry_proc_root(registry);
    Tasks *tasks = g_new(Tasks, 1);
    *tasks = (Tasks){
        .registry = registry_ref(registry),
        .proc_root = proc_root,
        .restricted = restricted,
        .began_ns = clock_now_ns(),
        .swept_ns = clock_now_ns(),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .threads = g_hash_table_new(NULL, NULL),
        .cgroups = cgroup_names_new(proc_root),
    };
    return tasks;
}

void tasks_free(Tasks *tasks)
{
    g_autoptr(GList) threads = g_hash_table_get_values(tasks->threads);
    for (GList *link = threads; link != NULL; link = link->next)
        remove_thread(tasks, link->data);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->processes);
    cgroup_names_free(tasks->cgroups);
    registry_unref(tasks->registry);
    g_free(tasks);
}

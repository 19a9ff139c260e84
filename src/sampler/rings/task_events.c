#include "task_events.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/privilege.h"
#include "drilltop/sampler/sysfs.h"

#define SCAN_EVERY_NS NS_PER_S
#define WORK_SLICE_NS (30 * NS_PER_MS)
/* A new thread shows in /proc a moment before its FORK record is written. */
#define FORK_RECORD_LAG_NS (20 * NS_PER_MS)
#define SPARE_DESCRIPTORS 512

typedef struct {
    int32_t tid;
    int fds[]; /* one for each ring, or -1 */
} Attachment;

/*
 * A thread that has inherited events must not get a second set, or it would count double. So one
 * that a scan finds waits among the candidates until its FORK record would have been seen.
 */
struct TaskEvents {
    GPtrArray *rings;
    Notifier notifier;
    bool from_exec;
    bool by_pid;
    char *cgroup_folder;
    int highest_fd;
    GPtrArray *attachments;
    GHashTable *known; /* tids that have events, or were refused them */
    GArray *candidates;
    GArray *pids_to_rescan; /* they may have new threads */
    bool forks_lost;
    uint64_t scanned_ns;
};

static bool is_known(const TaskEvents *set, int32_t tid)
{
    return g_hash_table_contains(set->known, GINT_TO_POINTER(tid));
}

static void detach(const TaskEvents *set, Attachment *attachment)
{
    for (guint i = 0; i < set->rings->len; i++)
        if (attachment->fds[i] >= 0)
            ring_disconnect(set->rings->pdata[i], attachment->fds[i]);
    g_free(attachment);
}

/* Returns 0 or an errno. The side band opens last, so a FORK record proves all were inherited. */
static int attach(TaskEvents *set, int32_t tid)
{
    const guint count = set->rings->len;
    Attachment *attachment = g_malloc(sizeof *attachment + count * sizeof(int));
    attachment->tid = tid;
    int failure = 0;
    for (guint i = count; i-- > 0;) {
        int *fd = &attachment->fds[i];
        *fd = -1;
        if (failure != 0)
            continue;
        *fd = ring_connect(set->rings->pdata[i], TARGET_THREAD(tid), set->from_exec);
        if (*fd > set->highest_fd)
            failure = EMFILE;
        else if (*fd < 0 && errno != ENODEV && errno != ENOENT) /* those mean an offline CPU */
            failure = errno;
    }
    if (failure == 0)
        g_ptr_array_add(set->attachments, attachment);
    else
        detach(set, attachment);
    return failure;
}

static void attach_candidates(TaskEvents *set, uint64_t deadline_ns)
{
    while (set->candidates->len > 0 && clock_now_ns() < deadline_ns) {
        const guint last = set->candidates->len - 1;
        const int32_t tid = g_array_index(set->candidates, int32_t, last);
        g_array_set_size(set->candidates, last);
        if (!g_hash_table_add(set->known, GINT_TO_POINTER(tid)))
            continue;
        const int failure = attach(set, tid);
        if (failure == EMFILE || failure == ENFILE)
            notify(&set->notifier, true,
                   "Some threads are not sampled, for lack of descriptors; raise ulimit -n, or: "
                   "sudo sysctl kernel.perf_event_paranoid=0");
        else if (failure != 0 && failure != ESRCH && set->by_pid)
            notify(&set->notifier, true,
                   "Some of those processes are not yours to sample; to enable: sudo drilltop");
    }
}

static void list_threads(TaskEvents *set, int32_t pid)
{
    const guint before = set->candidates->len;
    g_autoptr(GPtrArray) names = sysfs_list("/proc/%d/task", pid);
    for (guint i = 0; i < names->len; i++) {
        const int32_t tid = (int32_t)strtol(names->pdata[i], NULL, 10);
        if (!is_known(set, tid))
            g_array_append_val(set->candidates, tid);
    }
    /* Until all of them have events, they can start threads that inherit none. */
    if (set->candidates->len > before)
        g_array_append_val(set->pids_to_rescan, pid);
}

static void list_if_own(TaskEvents *set, int proc_fd, const char *name)
{
    const int32_t pid = (int32_t)strtol(name, NULL, 10);
    struct stat status;
    if (pid > 0 && !is_known(set, pid) && fstatat(proc_fd, name, &status, 0) == 0 &&
        (status.st_uid == getuid() || (set->cgroup_folder != NULL && privilege_over_others())))
        list_threads(set, pid);
}

static void list_cgroup(TaskEvents *set, int proc_fd)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(set->cgroup_folder));
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        g_autofree char *text = sysfs_text("%s/cgroup.procs", folder);
        g_auto(GStrv) pids = g_strsplit(text != NULL ? text : "", "\n", -1);
        for (char **pid = pids; *pid != NULL; pid++)
            list_if_own(set, proc_fd, *pid);
        g_autoptr(GPtrArray) names = sysfs_list("%s", folder);
        for (guint j = 0; j < names->len; j++) {
            g_autofree char *path = g_build_filename(folder, names->pdata[j], NULL);
            if (g_file_test(path, G_FILE_TEST_IS_DIR))
                g_ptr_array_add(folders, g_steal_pointer(&path));
        }
    }
}

static void list_own_processes(TaskEvents *set)
{
    DIR *proc = opendir("/proc");
    if (proc == NULL)
        return;
    if (set->cgroup_folder != NULL)
        list_cgroup(set, dirfd(proc));
    else
        for (const struct dirent *entry; (entry = readdir(proc)) != NULL;)
            list_if_own(set, dirfd(proc), entry->d_name);
    closedir(proc);
}

static void scan(TaskEvents *set)
{
    g_autoptr(GArray) pids = set->pids_to_rescan;
    set->pids_to_rescan = g_array_new(false, false, sizeof(int32_t));
    for (guint i = 0; i < pids->len; i++)
        list_threads(set, g_array_index(pids, int32_t, i));
    if (!set->by_pid)
        list_own_processes(set);
    set->scanned_ns = clock_now_ns();
}

static gboolean is_gone(void *tid, void *value G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
    return kill(GPOINTER_TO_INT(tid), 0) != 0 && errno == ESRCH;
}

/* Closing an event ends it in all the children too, so it stays open until the last has gone. */
static void release_finished(TaskEvents *set)
{
    g_hash_table_foreach_remove(set->known, is_gone, NULL);
    for (guint i = set->attachments->len; i-- > 0;) {
        Attachment *attachment = set->attachments->pdata[i];
        struct pollfd event = {.fd = attachment->fds[0]};
        if (!is_known(set, attachment->tid) && poll(&event, 1, 0) > 0)
            detach(set, g_ptr_array_remove_index_fast(set->attachments, i));
    }
}

TaskEvents *task_events_new(GPtrArray *rings, const SamplerOptions *options,
                            const char *cgroup_folder)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const int descriptors = (int)MIN(limit.rlim_cur, INT32_MAX);

    TaskEvents *set = g_new(TaskEvents, 1);
    *set = (TaskEvents){
        .rings = rings,
        .notifier = options->notifier,
        .from_exec = options->from_exec,
        .by_pid = options->pid_count > 0,
        .cgroup_folder = g_strdup(cgroup_folder),
        .highest_fd = descriptors - MIN(SPARE_DESCRIPTORS, descriptors / 4),
        .attachments = g_ptr_array_new(),
        .known = g_hash_table_new(NULL, NULL),
        .candidates = g_array_new(false, false, sizeof(int32_t)),
        .pids_to_rescan = g_array_new(false, false, sizeof(int32_t)),
    };
    g_array_append_vals(set->pids_to_rescan, options->pids, (guint)options->pid_count);
    scan(set);
    /* Nothing has been inherited yet, so these need not wait. */
    attach_candidates(set, set->by_pid ? UINT64_MAX : clock_now_ns() + WORK_SLICE_NS);
    set->from_exec = false;
    return set;
}

void task_events_free(TaskEvents *set)
{
    for (guint i = 0; i < set->attachments->len; i++)
        detach(set, set->attachments->pdata[i]);
    g_ptr_array_unref(set->attachments);
    g_hash_table_unref(set->known);
    g_array_unref(set->candidates);
    g_array_unref(set->pids_to_rescan);
    g_free(set->cgroup_folder);
    g_free(set);
}

void task_events_observe(TaskEvents *set, const Record *record)
{
    if (record == NULL)
        set->forks_lost = true;
    else if (record->type == PERF_RECORD_EXIT)
        g_hash_table_remove(set->known, GINT_TO_POINTER(record->tid));
    /* COMM, because a thread that execs takes over the tid of its leader, which exits. */
    else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM)
        g_hash_table_add(set->known, GINT_TO_POINTER(record->tid));
}

/* After lost forks it is unknown who inherited events. Missing a thread beats counting it twice. */
static void trust_all_new_threads(TaskEvents *set)
{
    scan(set);
    for (guint i = 0; i < set->candidates->len; i++)
        g_hash_table_add(set->known, GINT_TO_POINTER(g_array_index(set->candidates, int32_t, i)));
    g_array_set_size(set->candidates, 0);
    set->forks_lost = false;
}

void task_events_maintain(TaskEvents *set, uint64_t observed_until_ns)
{
    if (set->forks_lost) {
        trust_all_new_threads(set);
    } else if (set->candidates->len > 0) {
        if (observed_until_ns > set->scanned_ns + FORK_RECORD_LAG_NS)
            attach_candidates(set, clock_now_ns() + WORK_SLICE_NS);
    } else if (clock_now_ns() > set->scanned_ns + SCAN_EVERY_NS) {
        release_finished(set);
        scan(set);
    }
}

#include "procfs.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "drilltop/base/clock.h"
#include "drilltop/counters/procfile.h"
#include "drilltop/sampler/cgroup.h"

/* Counted from the state, which follows the name. */
enum {
    PARENT_FIELD = 1,
    FLAGS_FIELD = 6,
    MINOR_FAULTS_FIELD = 7,
    CHILD_FAULTS_FIELD = 8,
    MAJOR_FAULTS_FIELD = 9,
    THREADS_FIELD = 17,
    START_FIELD = 19,
    RSS_FIELD = 21,
    STACK_FIELD = 25,
};

/* The kernel's PF_EXITING, PF_FORKNOEXEC and PF_KTHREAD. */
#define FLAG_EXITING 0x4
#define FLAG_FORKED 0x40
#define FLAG_KERNEL_THREAD 0x200000

static char *read_task_file(const char *root, int32_t pid, int32_t tid, const char *file)
{
    if (root == NULL)
        return NULL;
    g_autofree char *path = g_strdup_printf("%s/%d/task/%d/%s", root, pid, tid, file);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

/* /proc's clock counts time in suspend, and ours does not. Whole ticks keep the result stable. */
static uint64_t ticks_to_ns(uint64_t ticks)
{
    const int64_t tick_ns = (int64_t)NS_PER_S / sysconf(_SC_CLK_TCK);
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    const int64_t slept_ns =
        boot.tv_sec * (int64_t)NS_PER_S + boot.tv_nsec - (int64_t)clock_now_ns();
    const int64_t awake_ticks = (int64_t)ticks - (slept_ns + tick_ns / 2) / tick_ns;
    return (uint64_t)(MAX(awake_ticks, 0) * tick_ns);
}

bool procfs_parse_stat(const char *text, ProcStat *stat)
{
    /* The name may hold brackets, spaces and line breaks; nothing after it does. */
    const char *open = strchr(text, '(');
    const char *close = open != NULL ? strrchr(open, ')') : NULL;
    if (close == NULL || close[1] != ' ' || close[2] == '\0')
        return false;
    uint64_t fields[STACK_FIELD + 1] = {0};
    const char *at = close + 3;
    for (size_t i = 1; i <= STACK_FIELD; i++) {
        char *end = NULL;
        fields[i] = strtoull(at, &end, 10);
        if (end == at && i <= START_FIELD)
            return false;
        at = end;
    }
    *stat = (ProcStat){
        .parent_pid = (int32_t)fields[PARENT_FIELD],
        .start_ns = ticks_to_ns(fields[START_FIELD]),
        .start_ticks = fields[START_FIELD],
        .minor_faults = fields[MINOR_FAULTS_FIELD],
        .major_faults = fields[MAJOR_FAULTS_FIELD],
        .rss_bytes = fields[RSS_FIELD] * (uint64_t)sysconf(_SC_PAGESIZE),
        .threads = (uint32_t)fields[THREADS_FIELD],
        .child_faults = fields[CHILD_FAULTS_FIELD],
        .stack_address = fields[STACK_FIELD],
        .forked = (fields[FLAGS_FIELD] & FLAG_FORKED) != 0,
        .kernel_thread = (fields[FLAGS_FIELD] & FLAG_KERNEL_THREAD) != 0,
        .exiting = (fields[FLAGS_FIELD] & FLAG_EXITING) != 0,
        .zombie = close[2] == 'Z' || close[2] == 'X',
    };
    g_strlcpy(stat->name, open + 1, MIN(sizeof stat->name, (size_t)(close - open)));
    return true;
}

bool procfs_stat(const char *root, int32_t pid, int32_t tid, ProcStat *stat)
{
    g_autofree char *text = read_task_file(root, pid, tid, "stat");
    return text != NULL && procfs_parse_stat(text, stat);
}

bool procfs_exists(const char *root, int32_t pid, int32_t tid)
{
    return procfile_exists("%s/%d/task/%d", root, pid, tid);
}

int32_t procfs_process_of(const char *root, int32_t tid)
{
    g_autofree char *text = read_task_file(root, tid, tid, "status");
    uint64_t pid = 0;
    return text != NULL && procfile_field(text, "Tgid", &pid) ? (int32_t)pid : 0;
}

char *procfs_cgroup(const char *root, int32_t pid, int32_t tid)
{
    g_autofree char *listing = read_task_file(root, pid, tid, "cgroup");
    return listing != NULL ? cgroup_pick_path(listing) : NULL;
}

GArray *procfs_processes(const char *root)
{
    GArray *numbers = g_array_new(false, false, sizeof(int32_t));
    g_autoptr(GDir) folder = g_dir_open(root, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        const int32_t number = (int32_t)strtol(name, NULL, 10);
        if (number > 0)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs_threads(const char *root, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("%s/%d/task", root, pid);
    return procfs_processes(path); /* a folder of the same form */
}

#include "drilltop/sampler/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../kernel/access.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/sysfs.h"

#define GROUP_PREFIX "drilltop_"
#define KERNEL_ENOTSUPP 524
/*
 * The scheduler swaps the events of related tasks to save time. When one then exits, the other
 * loses its breakpoints. These sample fields forbid the swap; inherited events may have them from
 * Linux 6.12.
 */
#define NO_SWAPPING (PERF_SAMPLE_READ | PERF_SAMPLE_TID)

struct Uprobes {
    int tracefs_fd;
    int events_fd;
    char *group; /* has our pid */
    uint32_t count;
    bool trap_everywhere;
    GArray *anchors; /* descriptors that keep the breakpoints in every process */
    GArray *trials;  /* descriptors; while one is open, closing others is quick */
};

static bool G_GNUC_PRINTF(2, 3) write_command(const Uprobes *uprobes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return write(uprobes->events_fd, line, strlen(line)) > 0;
}

/* The kernel refuses to remove one that is in use. */
static void remove_definitions(const Uprobes *uprobes)
{
    g_autofree char *text = sysfs_text("/proc/self/fd/%d/uprobe_events", uprobes->tracefs_fd);
    g_auto(GStrv) lines = g_strsplit(text != NULL ? text : "", "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        if (!g_str_has_prefix(*line, "p:" GROUP_PREFIX))
            continue;
        const char *name = *line + strlen("p:");
        const pid_t owner = (pid_t)g_ascii_strtoll(name + strlen(GROUP_PREFIX), NULL, 10);
        if (owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH))
            write_command(uprobes, "-:%.*s\n", (int)strcspn(name, " "), name);
    }
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

static bool can_forbid_swapping(void)
{
    struct perf_event_attr attr = access_dummy_event();
    attr.sample_type = NO_SWAPPING;
    attr.inherit = true;
    return access_try(attr, 0, TARGET_THREAD(0), ANY_CPU) == 0;
}

static GArray *new_descriptors(void)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, close_descriptor);
    return fds;
}

Uprobes *uprobes_new(GError **error)
{
    const int tracefs_fd = sysfs_open_tracefs();
    /* Opening it without O_APPEND could remove everybody's probes. */
    const int events_fd =
        tracefs_fd < 0 ? -1 : openat(tracefs_fd, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (events_fd < 0) {
        error_set(error, ERROR_FAILED, "--count cannot set uprobes (%s); %s", g_strerror(errno),
                  errno == ENOENT || errno == ENODEV
                      ? "it takes a kernel with CONFIG_UPROBE_EVENTS; or use --calls"
                      : "that takes CAP_SYS_ADMIN: run it with sudo, or use --calls");
        if (tracefs_fd >= 0)
            close(tracefs_fd);
        return NULL;
    }
    Uprobes *uprobes = g_new(Uprobes, 1);
    *uprobes = (Uprobes){
        .tracefs_fd = tracefs_fd,
        .events_fd = events_fd,
        .group = g_strdup_printf(GROUP_PREFIX "%d_%08x", getpid(), g_random_int()),
        .trap_everywhere = !can_forbid_swapping(),
        .anchors = new_descriptors(),
        .trials = new_descriptors(),
    };
    remove_definitions(uprobes);
    access_raise_descriptor_limit();
    return uprobes;
}

bool uprobes_trap_everywhere(const Uprobes *uprobes)
{
    return uprobes->trap_everywhere;
}

void uprobes_finish_setup(Uprobes *uprobes)
{
    g_array_set_size(uprobes->trials, 0);
}

void uprobes_free(Uprobes *uprobes)
{
    g_array_unref(uprobes->trials);
    g_array_unref(uprobes->anchors);
    remove_definitions(uprobes);
    close(uprobes->events_fd);
    close(uprobes->tracefs_fd);
    g_free(uprobes->group);
    g_free(uprobes);
}

/*
 * The kernel checks the instruction only when a process maps it, and fails silently if that is
 * after the event opens. So the file is mapped here first.
 */
static bool try_out(Uprobes *uprobes, int64_t probe, int file_fd, uint64_t file_offset)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, page_bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, file_fd,
                      (off_t)(file_offset - file_offset % page_bytes));
    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)probe};
    const int fd = access_open_event(&attr, TARGET_THREAD(0), ANY_CPU);
    const int errnum = errno == KERNEL_ENOTSUPP || errno == ENOEXEC ? ENOTSUP : errno;
    if (page != MAP_FAILED)
        munmap(page, page_bytes);
    if (fd >= 0)
        g_array_append_val(uprobes->trials, fd);
    errno = errnum;
    return fd >= 0;
}

static bool anchor(Uprobes *uprobes, int64_t probe)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)probe, .disabled = true};
    const int fd = access_open_event(&attr, TARGET_CPU, (uint32_t)sched_getcpu());
    if (fd >= 0)
        g_array_append_val(uprobes->anchors, fd);
    return fd >= 0;
}

int64_t uprobes_define(Uprobes *uprobes, int file_fd, uint64_t file_offset)
{
    const uint32_t number = uprobes->count++;
    if (!write_command(uprobes, "p:%s/f%u /proc/self/fd/%d:0x%" G_GINT64_MODIFIER "x\n",
                       uprobes->group, number, file_fd, file_offset))
        return -1;
    const int64_t probe = sysfs_number(-1, "/proc/self/fd/%d/events/%s/f%u/id", uprobes->tracefs_fd,
                                       uprobes->group, number);
    if (probe < 0 || !try_out(uprobes, probe, file_fd, file_offset))
        return -1;
    return !uprobes->trap_everywhere || anchor(uprobes, probe) ? probe : -1;
}

int uprobes_count(const Uprobes *uprobes, int64_t probe, int32_t tid, bool from_exec)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = (uint64_t)probe,
        .sample_type = uprobes->trap_everywhere ? 0 : NO_SWAPPING,
        .inherit = true,
        .disabled = from_exec,
        .enable_on_exec = from_exec,
    };
    return access_open_event(&attr, TARGET_THREAD(tid), ANY_CPU);
}

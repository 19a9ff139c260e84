#include "host.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../tasks/procfs.h"
#include "drilltop/base/error.h"
#include "launch.h"
#include "program.h"

#define MAX_GUESTS 16384
#define PROGRAM_CHECK_NS (500 * NS_PER_MS)

static size_t shared_bytes(const Host *host)
{
    return sizeof(SharedHeader) + host->options.body_bytes;
}

Host *host_new(const HostOptions *options, const char *program, char ***environment, GError **error)
{
    if (!program_check_preloading(options->feature, program, error) ||
        !launch_add_library(options->feature, environment, error))
        return NULL;
    Host *host = g_new0(Host, 1);
    host->options = *options;
    host->guests = g_ptr_array_new();
    host->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    if (!inlet_open(&host->inlet, error) ||
        (epoll_ctl(host->epoll_fd, EPOLL_CTL_ADD, host->inlet.fd, &event) != 0 &&
         !error_set_errno(error, errno, "cannot watch the command"))) {
        host_free(host);
        return NULL;
    }
    g_autofree char *address = inlet_address(&host->inlet);
    *environment = g_environ_setenv(*environment, options->variable, address, true);
    return host;
}

void host_free(Host *host)
{
    /* Processes that are still waiting to be accepted are told to stop too. */
    shutdown(host->inlet.fd, SHUT_RD);
    for (Arrival arrival; inlet_receive(&host->inlet, shared_bytes(host), &arrival);) {
        if (arrival.shared == NULL)
            continue;
        atomic_store(&arrival.shared->closed, 1);
        munmap(arrival.shared, shared_bytes(host));
    }
    while (host->guests->len > 0)
        host_dismiss(host, host_guest(host, 0));
    g_ptr_array_unref(host->guests);
    close(host->inlet.fd);
    close(host->epoll_fd);
    g_free(host);
}

Guest *host_guest(const Host *host, uint32_t index)
{
    return index < host->guests->len ? host->guests->pdata[index] : NULL;
}

static void settle(Guest *guest, GuestFate fate)
{
    if (guest->pid_fd >= 0)
        close(guest->pid_fd);
    guest->pid_fd = -1;
    guest->fate = fate;
}

void host_dismiss(Host *host, Guest *guest)
{
    g_ptr_array_remove(host->guests, guest);
    settle(guest, GUEST_ENDED);
    atomic_store(&guest->shared->closed, 1);
    munmap(guest->shared, shared_bytes(host));
    g_array_unref(guest->modules);
    g_free(guest->task);
    g_free(guest);
}

static void clear_module(void *module)
{
    g_clear_pointer(&((GuestModule *)module)->image, image_unref);
}

/* 0 where we may not see it. */
static uint64_t program_inode(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Returns 0, or the errno that says why it cannot be followed. */
static int add_guest(Host *host, const Arrival *arrival)
{
    const int pid_fd = (int)syscall(SYS_pidfd_open, arrival->pid, 0);
    const int errnum = host->guests->len >= MAX_GUESTS ? EMFILE : pid_fd < 0 ? errno : 0;
    uint64_t start_ns = arrival->shared->start_ns;
    Guest *other;
    for (uint32_t i = 0; (other = host_guest(host, i)) != NULL; i++) {
        if (other->pid != arrival->pid || other->fate == GUEST_REPLACED)
            continue;
        settle(other, GUEST_REPLACED);
        start_ns = other->task->start_ns;
    }

    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){
        .shared = arrival->shared,
        .pid = arrival->pid,
        .fate = pid_fd < 0 ? GUEST_ENDED : GUEST_RUNS,
        .pid_fd = pid_fd,
        .task =
            registry_read_task(host->options.registry, arrival->pid, arrival->pid, NULL, start_ns),
        .program_inode = program_inode(arrival->pid),
        .modules = g_array_new(false, true, sizeof(GuestModule)),
    };
    memcpy(guest->name, guest->shared->process_name, SHARED_NAME_BYTES);
    g_array_set_clear_func(guest->modules, clear_module);
    g_ptr_array_add(host->guests, guest);
    if (errnum == EMFILE || errnum == ENFILE) {
        host_dismiss(host, guest);
        return errnum;
    }
    epoll_ctl(host->epoll_fd, EPOLL_CTL_ADD, pid_fd, &(struct epoll_event){EPOLLIN, {guest}});
    return 0;
}

static void take_arrivals(Host *host, Sink *sink)
{
    Arrival arrival;
    for (uint32_t i = 0;
         i < MAX_GUESTS && inlet_receive(&host->inlet, shared_bytes(host), &arrival); i++) {
        host->attended = true;
        const int errnum = arrival.error != 0 ? arrival.error : add_guest(host, &arrival);
        if (errnum == 0)
            continue;
        sink_warn(
            sink,
            "--%s leaves out some processes, which could not share memory with drilltop (%s); %s.",
            host->options.feature, g_strerror(errnum),
            errnum == EPROTO ? "the preloaded library is from another build, so install again"
                             : "raise `ulimit -f`, `-n` or `-v`");
    }
}

static void take_deaths(Host *host)
{
    struct epoll_event events[64];
    for (int count = G_N_ELEMENTS(events); count == G_N_ELEMENTS(events);) {
        count = epoll_wait(host->epoll_fd, events, G_N_ELEMENTS(events), 0);
        for (int i = 0; i < count; i++)
            if (events[i].data.ptr != NULL)
                settle(events[i].data.ptr, GUEST_ENDED);
    }
}

/* After an exec the process attaches again, unless the new program does not load the library. */
static void check_program(const Host *host, Guest *guest, Sink *sink)
{
    const uint64_t inode = program_inode(guest->pid);
    if (inode == 0 || guest->program_inode == 0 || inode == guest->program_inode)
        return;
    /* It may still be loading, so it gets until the next check. */
    if (!guest->program_changed) {
        guest->program_changed = true;
        return;
    }
    ProcStat stat = {.name = "a program"};
    procfs_stat("/proc", guest->pid, guest->pid, &stat);
    sink_warn(
        sink,
        "--%s leaves out %s, which %s started: it is static or setuid, or its environment was "
        "cleared. Give it to drilltop as the command to find out which.",
        host->options.feature, stat.name, guest->name);
    guest->program_inode = 0;
}

void host_update(Host *host, Sink *sink)
{
    /* In this order, so that a client that ended before another attached is known to have ended. */
    take_arrivals(host, sink);
    take_deaths(host);
    if (clock_now_ns() < host->checked_ns + PROGRAM_CHECK_NS)
        return;
    host->checked_ns = clock_now_ns();
    Guest *guest;
    for (uint32_t i = 0; (guest = host_guest(host, i)) != NULL; i++)
        if (guest->fate == GUEST_RUNS)
            check_program(host, guest, sink);
}

bool host_check_attendance(const Host *host, Sink *sink)
{
    if (host->attended)
        return true;
    sink_warn(sink,
              "--%s saw nothing: the command did not load the preloaded library. It has "
              "to be linked dynamically against glibc 2.35 or later, and not be setuid.",
              host->options.feature);
    return false;
}

Task host_new_task(Host *host, const Guest *guest, int32_t tid, const char *thread_name)
{
    Task task = *guest->task;
    task.tid = tid;
    task.process_name = guest->name;
    task.thread_name = thread_name;
    return registry_new_task(host->options.registry, task);
}

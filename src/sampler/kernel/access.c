#include "access.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "drilltop/base/cpu_list.h"
#include "drilltop/base/privilege.h"
#include "drilltop/sampler/cgroup.h"
#include "drilltop/sampler/sysfs.h"

static int open_in_group(const struct perf_event_attr *attr, Target target, uint32_t cpu,
                         int leader_fd)
{
    struct perf_event_attr request = *attr; /* the kernel may write to it */
    request.size = sizeof request;
    const bool cgroup = target.cgroup_fd >= 0;
    const int fd = (int)syscall(SYS_perf_event_open, &request,
                                cgroup ? target.cgroup_fd : target.tid, (int)cpu, leader_fd,
                                PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0));
    const int errnum = errno;
    g_debug("perf_event_open type %u config %#llx sample %#llx period %llu%s%s, tid %d cpu %d: %s",
            attr->type, attr->config, attr->sample_type, attr->sample_period,
            attr->freq ? " Hz" : "", attr->exclude_kernel ? " user mode" : "", target.tid, (int)cpu,
            fd >= 0 ? "opened" : g_strerror(errnum));
    errno = errnum;
    return fd;
}

int access_open_event(const struct perf_event_attr *attr, Target target, uint32_t cpu)
{
    return open_in_group(attr, target, cpu, -1);
}

int access_open_with_leader(const struct perf_event_attr *attr, uint64_t leader_config,
                            Target target, uint32_t cpu, int *leader_fd)
{
    *leader_fd = -1;
    if (leader_config == 0)
        return access_open_event(attr, target, cpu);
    const struct perf_event_attr leader = {
        .type = attr->type,
        .config = leader_config,
        .inherit = attr->inherit,
        .pinned = attr->pinned,
        .exclude_user = attr->exclude_user,
        .exclude_kernel = attr->exclude_kernel,
        .exclude_hv = attr->exclude_hv,
        .exclude_host = attr->exclude_host,
        .exclude_guest = attr->exclude_guest,
        .use_clockid = attr->use_clockid,
        .clockid = attr->clockid,
    };
    struct perf_event_attr member = *attr;
    member.pinned = false;
    const int opened = access_open_event(&leader, target, cpu);
    const int fd = opened >= 0 ? open_in_group(&member, target, cpu, opened) : -1;
    const int failure = errno;
    if (fd >= 0)
        *leader_fd = opened;
    else if (opened >= 0)
        close(opened);
    errno = failure;
    return fd;
}

void access_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

struct perf_event_attr access_dummy_event(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

int access_try(struct perf_event_attr attr, uint64_t leader_config, Target target, uint32_t cpu)
{
    attr.disabled = true;
    int leader_fd;
    const int fd = access_open_with_leader(&attr, leader_config, target, cpu, &leader_fd);
    if (fd < 0)
        return errno;
    close(fd);
    if (leader_fd >= 0)
        close(leader_fd);
    return 0;
}

EventTotals read_event_totals(int event_fd)
{
    EventTotals totals = {0};
    return read(event_fd, &totals, sizeof totals) > 0 ? totals : (EventTotals){0};
}

static bool opens(struct perf_event_attr attr)
{
    return access_try(attr, 0, TARGET_THREAD(0), ANY_CPU) == 0;
}

PerfAccess access_probe(void)
{
    const struct perf_event_attr dummy = access_dummy_event();
    if (!opens(dummy))
        return (PerfAccess){.permission = PERMIT_NOTHING, .refusal = errno};

    PerfAccess access = {.permission = PERMIT_OWN_USER_MODE};
    struct perf_event_attr attr = dummy;
    attr.exclude_kernel = false;
    if (opens(attr))
        access.permission = access_try(attr, 0, TARGET_CPU, (uint32_t)sched_getcpu()) == 0
                                ? PERMIT_SYSTEM
                                : PERMIT_OWN_TASKS;

    attr = dummy;
    attr.ksymbol = true;
    access.kernel_symbols = opens(attr);
    attr = dummy;
    attr.sample_type = PERF_SAMPLE_CGROUP;
    access.cgroup_ids = !cgroup_is_v1() && opens(attr);
    attr = dummy;
    attr.read_format = PERF_FORMAT_LOST;
    access.lost_counts = opens(attr);
    g_autoptr(GArray) cpus = sysfs_present_cpus();
    for (guint i = 0; i < cpus->len; i++)
        access.nohz_full |= cpu_is_nohz_full(g_array_index(cpus, uint32_t, i));
    return access;
}

bool access_is_per_task(const PerfAccess *access, const SamplerOptions *options)
{
    return access->permission != PERMIT_SYSTEM || (access->nohz_full && options->pid_count > 0) ||
           cgroup_needs_task_events(options->cgroup);
}

void notify(const Notifier *notifier, bool warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    notifier->on_notice(&(Notice){text, warning}, notifier->user);
}

void access_explain(const PerfAccess *access, const SamplerOptions *options)
{
    const int64_t paranoid = sysfs_number(INT64_MIN, "/proc/sys/kernel/perf_event_paranoid");
    const bool by_pid = options->pid_count > 0;
    const char *missing = NULL;
    switch (access->permission) {
    case PERMIT_NOTHING:
        if (paranoid == INT64_MIN) {
            notify(&options->notifier, true, "No profiles: this kernel has no perf events (%s)",
                   g_strerror(access->refusal));
        } else if (paranoid <= 2 || geteuid() == 0) {
            notify(&options->notifier, true,
                   "No profiles: perf_event_open is blocked (%s); a container needs: "
                   "docker run --cap-add SYS_ADMIN",
                   g_strerror(access->refusal));
        } else {
            missing = "No profiles without privilege";
        }
        break;
    case PERMIT_OWN_USER_MODE:
        missing =
            by_pid ? "Kernel time is not sampled" : "Sampling only your processes, in user mode";
        break;
    case PERMIT_OWN_TASKS:
        missing = by_pid ? NULL : "Sampling only your processes";
        break;
    case PERMIT_SYSTEM:
        if (!by_pid && !privilege_over_others())
            notify(
                &options->notifier, true,
                "Other users' running processes lack stacks and names; to enable: sudo drilltop");
        break;
    }
    if (missing != NULL)
        notify(&options->notifier, true, "%s; to enable: sudo sysctl kernel.perf_event_paranoid=%d",
               missing, by_pid ? 1 : 0);
}

#include "drilltop/sampler/checkup.h"

#include <errno.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/sampler/event.h"
#include "kernel/bpf_filter.h"
#include "rings/ring_sizes.h"

#define SPIN_NS (20 * NS_PER_MS)
/* Of this thread's own CPU time, so that a busy machine does not fail the check. */
#define TIMEOUT_NS (2 * NS_PER_S)
#define COUNTING_NS (60 * NS_PER_MS)
#define BATCH_BYTES ((size_t)16 << 20)

typedef struct {
    SamplerOptions options;
    PerfAccess access;
    GArray *checks;
    char *notice; /* the first that the current step gave */
} Checkup;

static void keep_notice(const Notice *notice, void *user)
{
    Checkup *checkup = user;
    if (checkup->notice == NULL)
        checkup->notice = g_strdup(notice->text);
}

static void add_untried(const Checkup *checkup, const char *name, const char *first)
{
    checks_add(checkup->checks, name, CHECK_UNTRIED, NULL, "%s has to be fixed first", first);
}

static void check_permissions(Checkup *checkup)
{
    access_explain(&checkup->access, &checkup->options);
    g_autofree char *notice = g_steal_pointer(&checkup->notice);
    if (checkup->access.permission != PERMIT_SYSTEM) {
        checks_add_notice(
            checkup->checks, "permissions",
            checkup->access.permission == PERMIT_NOTHING ? CHECK_MISSING : CHECK_LIMITED, notice);
        add_untried(checkup, "other_users", "permissions");
        return;
    }
    checks_add(checkup->checks, "permissions", CHECK_OK, NULL,
               "The whole system may be sampled, the kernel too");
    checks_add_notice(checkup->checks, "other_users", notice != NULL ? CHECK_LIMITED : CHECK_OK,
                      notice != NULL ? notice : "Everyone's processes get stacks and names");
}

/* Counts for a while, and returns the first reason that an event gives nothing; or NULL. */
static char *find_counting_problem(CpuCounts *counts)
{
    for (const uint64_t end_ns = clock_thread_cpu_ns() + COUNTING_NS;
         clock_thread_cpu_ns() < end_ns;)
        continue;
    double rates[CPU_COUNTS_MAX_EVENTS];
    cpu_counts_read(counts, rates);
    char *problem = NULL;
    for (size_t i = 0; i < CPU_COUNTS_MAX_EVENTS && problem == NULL; i++)
        problem = cpu_counts_problem(counts, i);
    return problem;
}

static void check_pmu(const Checkup *checkup, const SamplingPlan *plan)
{
    if (g_array_index(plan->profiles, Profile, 0).unit != UNIT_CYCLES) {
        checks_add(checkup->checks, "pmu", CHECK_MISSING,
                   "sudo virt-xml GUEST --edit --cpu host-passthrough",
                   "Cycles cannot be sampled, so the timer is, and there is no IPC. A virtual "
                   "machine needs its host's PMU passed on; on a libvirt host");
        return;
    }
    g_autofree char *problem = find_counting_problem(checkup->options.counts);
    if (problem != NULL) {
        checks_add(checkup->checks, "pmu", CHECK_LIMITED, NULL, "%s", problem);
        return;
    }
    g_autoptr(GString) events = g_string_new(NULL);
    for (guint i = 0; i < plan->profiles->len; i++)
        g_string_append_printf(events, "%s%s", i > 0 ? ", " : "",
                               g_array_index(plan->profiles, Profile, i).source);
    checks_add(checkup->checks, "pmu", CHECK_OK, NULL, "These open: %s", events->str);
}

/* Returns whether any rings were mapped. */
static bool check_rings(Checkup *checkup, const SamplingPlan *plan)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rings =
        rings_map(plan->streams, checkup->access.permission != PERMIT_SYSTEM,
                  &checkup->options.notifier, &error);
    g_autofree char *notice = g_steal_pointer(&checkup->notice);
    const bool mapped = rings != NULL && rings->len > 0;
    if (error == NULL && notice == NULL)
        checks_add(checkup->checks, "locked_memory", CHECK_OK, NULL,
                   "There is enough for the rings of every CPU");
    else
        checks_add_notice(checkup->checks, "locked_memory", mapped ? CHECK_LIMITED : CHECK_MISSING,
                          error != NULL ? error->message : notice);
    return mapped;
}

static void count_sample(const RecordSource *source, const Record *record,
                         G_GNUC_UNUSED const Gap *gap, void *count)
{
    *(uint64_t *)count +=
        record != NULL && record->type == PERF_RECORD_SAMPLE && source->profile == 0;
}

static bool samples_arrive(Sampler *sampler)
{
    uint64_t count = 0;
    const uint64_t give_up_ns = clock_thread_cpu_ns() + TIMEOUT_NS;
    while (count == 0 && clock_thread_cpu_ns() < give_up_ns) {
        for (const uint64_t end_ns = clock_now_ns() + SPIN_NS; clock_now_ns() < end_ns;)
            continue;
        g_autoptr(Batch) batch = batch_new();
        sampler_drain(sampler, batch, BATCH_BYTES);
        batch_replay(batch, count_sample, &count);
    }
    return count > 0;
}

static void check_tracing(const Checkup *checkup, Sampler *sampler)
{
    if (sampler_begin_trace(sampler, NULL, 0, false))
        checks_add(checkup->checks, "wait_tracing", CHECK_OK, NULL,
                   "Context switches and wakeups are traced");
    else
        checks_add(checkup->checks, "wait_tracing", CHECK_LIMITED,
                   checkup->access.nohz_full ? NULL
                   : geteuid() != 0          ? "sudo drilltop"
                                             : "docker run --pid host --cap-add SYS_ADMIN",
                   "%s", SAMPLER_WAITS_POLLED);
}

/* `slowed` is the plan's notice that it lowered the rate, or NULL. */
static void check_sampling(const Checkup *checkup, const char *slowed)
{
    /* So that it attaches to none of the user's other processes. */
    const int32_t own_pid = getpid();
    SamplerOptions options = checkup->options;
    options.pids = &own_pid;
    options.pid_count = 1;
    g_autoptr(GError) error = NULL;
    g_autoptr(Sampler) sampler = sampler_open(&options, &error);
    if (sampler == NULL) {
        checks_add_notice(checkup->checks, "sampling", CHECK_MISSING, error->message);
        add_untried(checkup, "wait_tracing", "sampling");
        return;
    }
    if (!samples_arrive(sampler))
        checks_add(checkup->checks, "sampling", CHECK_MISSING, NULL,
                   "The events open, but gave no sample; another profiler may hold the PMU");
    else if (slowed != NULL)
        checks_add_notice(checkup->checks, "sampling", CHECK_LIMITED, slowed);
    else
        checks_add(checkup->checks, "sampling", CHECK_OK, NULL, "Samples of %s arrive, at %u Hz",
                   sampler_profile(sampler, 0)->source, options.frequency_hz);
    check_tracing(checkup, sampler);
}

static void check_events(Checkup *checkup)
{
    SamplingPlan plan = {0};
    g_autoptr(GError) error = NULL;
    const bool planned = checkup->access.permission != PERMIT_NOTHING &&
                         plan_make(&plan, &checkup->options, &checkup->access, &error);
    g_autofree char *notice = g_steal_pointer(&checkup->notice);
    const char *first = error != NULL ? "pmu" : "permissions";
    if (planned)
        check_pmu(checkup, &plan);
    else if (error != NULL)
        checks_add_notice(checkup->checks, "pmu", CHECK_MISSING, error->message);
    else
        add_untried(checkup, "pmu", first);

    if (!planned)
        add_untried(checkup, "locked_memory", first);
    if (planned && check_rings(checkup, &plan)) {
        const uint32_t rate_hz = g_array_index(plan.profiles, Profile, 0).frequency_hz;
        check_sampling(checkup, rate_hz < checkup->options.frequency_hz ? notice : NULL);
    } else {
        add_untried(checkup, "sampling", planned ? "locked_memory" : first);
        add_untried(checkup, "wait_tracing", planned ? "locked_memory" : first);
    }
    plan_clear(&plan);
}

static void check_ebpf(GArray *checks)
{
    const int fd = bpf_filter_load();
    if (fd >= 0) {
        close(fd);
        checks_add(checks, "ebpf", CHECK_OK, NULL, "The filter that makes tracing cheaper loads");
        return;
    }
    const bool denied = errno == EPERM || errno == EACCES;
    checks_add(checks, "ebpf", CHECK_MISSING,
               !denied          ? NULL
               : geteuid() != 0 ? "sudo drilltop"
                                : "docker run --cap-add BPF --cap-add PERFMON",
               "The filter does not load (%s), which only makes tracing waits cost more%s",
               g_strerror(errno), denied ? "" : "; it takes a kernel with CONFIG_BPF_EVENTS");
}

void sampler_check(const SamplerOptions *options, GArray *checks)
{
    access_raise_descriptor_limit();
    Checkup checkup = {.options = *options, .access = access_probe(), .checks = checks};
    checkup.options.notifier = (Notifier){keep_notice, &checkup};
    g_autoptr(CpuCounts) counts =
        cpu_counts_open(cpu_counts_charted, CPU_COUNTS_MAX_EVENTS, EVENT_PMU_FOLDER);
    checkup.options.counts = counts;
    check_permissions(&checkup);
    check_events(&checkup);
    check_ebpf(checks);
    g_free(checkup.notice);
}

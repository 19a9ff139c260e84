#include "drilltop/sampler/sampler.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

#include "cpu_watch.h"
#include "drilltop/sampler/cgroup.h"
#include "layout.h"
#include "sysfs.h"
#include "task_watch.h"

struct Sampler {
    Notifier notifier;
    Plan plan;
    GPtrArray *rings;
    bool needs_filter;
    uint64_t clock_offset_ns;

    /* The draining thread's. */
    struct pollfd *polled; /* each ring, then the caller's descriptor */
    void *scratch;

    GMutex watch_lock;
    CpuWatch *cpu_watch; /* at most one of the two, and neither once stopped */
    TaskWatch *task_watch;
    atomic_bool stopped;
};

/* perf's timestamps ignore time namespaces. A negative offset wraps, and adds up all the same. */
static uint64_t read_clock_offset_ns(void)
{
    g_autofree char *text = sysfs_text("/proc/self/timens_offsets");
    if (text == NULL || !g_str_has_prefix(text, "monotonic"))
        return 0;
    char *rest;
    const int64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);
    return (uint64_t)seconds * NS_PER_S + g_ascii_strtoull(rest, NULL, 10);
}

/* There is a descriptor for each event on each CPU, and perhaps for each thread. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

Sampler *sampler_open(const SamplerOptions *options, GError **error)
{
    g_autofree char *cgroup_folder = NULL;
    if (options->cgroup != NULL && (cgroup_folder = cgroup_find(options->cgroup, error)) == NULL)
        return NULL;
    raise_descriptor_limit();
    const Access access = access_probe();
    access_explain(&access, options);
    const bool per_task = access.reach != REACH_SYSTEM;

    g_autoptr(Sampler) sampler = g_new0(Sampler, 1);
    sampler->notifier = options->notifier;
    g_mutex_init(&sampler->watch_lock);
    if (!plan_make(&sampler->plan, options, &access, error))
        return NULL;
    sampler->rings = layout_map_rings(sampler->plan.streams, per_task, &options->notifier, error);
    if (sampler->rings == NULL)
        return NULL;
    sampler->needs_filter = !per_task && options->pid_count > 0;
    sampler->clock_offset_ns = read_clock_offset_ns();
    sampler->scratch = g_malloc(RECORD_MAX_BYTES);
    sampler->polled = g_new0(struct pollfd, sampler->rings->len + 1);
    for (guint i = 0; i < sampler->rings->len; i++)
        sampler->polled[i] = (struct pollfd){((Ring *)sampler->rings->pdata[i])->fd, POLLIN, 0};

    if (sampler->rings->len == 0)
        g_array_set_size(sampler->plan.profiles, 0);
    else if (per_task)
        sampler->task_watch = task_watch_new(sampler->rings, options, cgroup_folder);
    else if ((sampler->cpu_watch = cpu_watch_new(sampler->rings, cgroup_folder, error)) == NULL)
        return NULL;
    return g_steal_pointer(&sampler);
}

void sampler_stop(Sampler *sampler)
{
    g_mutex_lock(&sampler->watch_lock);
    g_clear_pointer(&sampler->cpu_watch, cpu_watch_free);
    g_clear_pointer(&sampler->task_watch, task_watch_free);
    g_mutex_unlock(&sampler->watch_lock);
    atomic_store(&sampler->stopped, true);
}

void sampler_free(Sampler *sampler)
{
    sampler_stop(sampler);
    g_clear_pointer(&sampler->rings, g_ptr_array_unref);
    plan_clear(&sampler->plan);
    g_mutex_clear(&sampler->watch_lock);
    g_free(sampler->polled);
    g_free(sampler->scratch);
    g_free(sampler);
}

const Profile *sampler_profile(const Sampler *sampler, uint32_t index)
{
    const GArray *profiles = sampler->plan.profiles;
    return index < profiles->len ? &g_array_index(profiles, Profile, index) : NULL;
}

bool sampler_needs_filter(const Sampler *sampler)
{
    return sampler->needs_filter;
}

uint64_t sampler_peak_bytes_per_s(const Sampler *sampler)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < sampler->rings->len; i++) {
        const Stream *stream = ((const Ring *)sampler->rings->pdata[i])->stream;
        bytes += (uint64_t)stream->rate_hz / stream->source.thinning *
                 (stream->source.attr.sample_stack_user + RING_SAMPLE_OVERHEAD_BYTES);
    }
    return bytes;
}

void sampler_wait(Sampler *sampler, int wake_fd, uint64_t timeout_ns)
{
    sampler->polled[sampler->rings->len] = (struct pollfd){wake_fd, POLLIN, 0};
    poll(sampler->polled, sampler->rings->len + 1, (int)(timeout_ns / NS_PER_MS));
}

/*
 * Whatever a sample from before the cut depends on, its fork or its mapping, was in a ring before
 * the sample was taken, and so is in this batch or an earlier one.
 */
uint64_t sampler_drain(Sampler *sampler, Batch *batch, size_t limit_bytes)
{
    const bool stopped = atomic_load(&sampler->stopped);
    const Pass pass = {batch, limit_bytes, clock_now_ns(), sampler->clock_offset_ns,
                       sampler->scratch};
    for (guint i = 0; i < sampler->rings->len; i++) {
        ring_drain(sampler->rings->pdata[i], &pass);
        if (stopped)
            ring_settle(sampler->rings->pdata[i], &pass);
    }
    return pass.until_ns;
}

void sampler_observe(Sampler *sampler, const Record *record)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->watch_lock);
    if (sampler->task_watch != NULL)
        task_watch_observe(sampler->task_watch, record);
}

bool sampler_upkeep(Sampler *sampler, uint64_t observed_until_ns)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sampler->watch_lock);
    if (sampler->task_watch != NULL)
        task_watch_upkeep(sampler->task_watch, observed_until_ns);
    return sampler->cpu_watch != NULL && cpu_watch_upkeep(sampler->cpu_watch, &sampler->notifier);
}

/* Opens the streams that the plan chose, drains their rings, and follows new CPUs and tasks. */
#include "drilltop/sampler/sampler.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "drilltop/base/cpu_list.h"
#include "drilltop/base/lock.h"
#include "drilltop/sampler/cgroup.h"
#include "drilltop/sampler/sysfs.h"
#include "kernel/rate_limit.h"
#include "rings/cpu_events.h"
#include "rings/drain_timer.h"
#include "rings/overload.h"
#include "rings/ring_sizes.h"
#include "rings/task_events.h"
#include "rings/tracer.h"

/* A lost mapping does more harm than a lost sample, so a batch keeps this much room for them. */
#define SIDE_BAND_RESERVE_BYTES ((size_t)8 << 20)
#define LOOK_FOR_CPUS_EVERY_NS NS_PER_S

struct Sampler {
    Notifier notifier;
    SamplingPlan plan;
    GPtrArray *rings;         /* the draining thread's, once that runs */
    GAsyncQueue *added_rings; /* those of new CPUs, on their way to it */
    GPtrArray *sample_rings;  /* these two divide the rings between them */
    GPtrArray *trace_rings;
    char *cgroup_folder;
    bool per_task;
    bool needs_filter;
    uint64_t clock_offset_ns;

    /* The draining thread's. */
    DrainTimer *drain_timer;
    void *scratch;
    OverloadControl overload;

    GMutex events_lock;
    CpuEvents *cpu_events; /* at most one of the two, and neither once stopped */
    TaskEvents *task_events;
    Tracer *tracer;
    RateLimit rate_limit; /* while the PMU is sampled */
    CpuCounts *counts;
    uint64_t looked_for_cpus_ns;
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

static void register_ring(Sampler *sampler, Ring *ring)
{
    const PerfStream *stream = ring->stream;
    g_ptr_array_add(stream->mode == STREAM_TRACE ? sampler->trace_rings : sampler->sample_rings,
                    ring);
    if (stream->jittered)
        ring->jitter = jitter_new(stream->source.attr.sample_period, clock_now_ns());
}

Sampler *sampler_open(const SamplerOptions *options, GError **error)
{
    g_autofree char *cgroup_folder = NULL;
    if (options->cgroup != NULL && (cgroup_folder = cgroup_find(options->cgroup, error)) == NULL)
        return NULL;
    access_raise_descriptor_limit();
    const PerfAccess access = access_probe();
    access_explain(&access, options);
    const bool per_task = access_is_per_task(&access, options);
    if (access.nohz_full && !per_task && options->cgroup == NULL)
        notify(&options->notifier, false,
               "nohz_full CPUs are left alone; to sample a process there, name it with -p");

    g_autoptr(Sampler) sampler = g_new0(Sampler, 1);
    sampler->notifier = options->notifier;
    sampler->counts = options->counts;
    sampler->added_rings = g_async_queue_new_full((GDestroyNotify)ring_free);
    g_mutex_init(&sampler->events_lock);
    if (!plan_make(&sampler->plan, options, &access, error))
        return NULL;
    sampler->rings = rings_map(sampler->plan.streams, per_task, &options->notifier, error);
    if (sampler->rings == NULL ||
        (sampler->drain_timer = drain_timer_new(sampler->rings, per_task, error)) == NULL)
        return NULL;
    sampler->per_task = per_task;
    sampler->needs_filter = !per_task && options->pid_count > 0;
    sampler->clock_offset_ns = read_clock_offset_ns();
    sampler->scratch = g_malloc(RECORD_MAX_BYTES);
    sampler->cgroup_folder = g_strdup(cgroup_folder);
    sampler->sample_rings = g_ptr_array_new();
    sampler->trace_rings = g_ptr_array_new();
    for (guint i = 0; i < sampler->rings->len; i++) {
        Ring *ring = sampler->rings->pdata[i];
        register_ring(sampler, ring);
        if (sampler->rate_limit.rate_hz == 0 && event_takes_counter(&ring->stream->source.attr))
            sampler->rate_limit = rate_limit_save();
    }

    if (sampler->rings->len == 0)
        g_array_set_size(sampler->plan.profiles, 0);
    else if (per_task)
        sampler->task_events = task_events_new(sampler->sample_rings, options, cgroup_folder);
    else if ((sampler->cpu_events = cpu_events_new(sampler->sample_rings, cgroup_folder,
                                                   options->counts, error)) == NULL)
        return NULL;
    return g_steal_pointer(&sampler);
}

bool sampler_begin_trace(Sampler *sampler, const int32_t *pids, size_t pid_count, bool from_exec)
{
    const SamplerOptions scope = {.pids = pids,
                                  .pid_count = pid_count,
                                  .from_exec = from_exec,
                                  .notifier = sampler->notifier};
    LOCK_SCOPE(&sampler->events_lock);
    if (sampler->cpu_events != NULL && sampler->trace_rings->len > 0)
        sampler->tracer = tracer_open(sampler->trace_rings, &scope, sampler->cgroup_folder);
    return sampler->tracer != NULL;
}

void sampler_end_trace(Sampler *sampler)
{
    LOCK_SCOPE(&sampler->events_lock);
    g_clear_pointer(&sampler->tracer, tracer_close);
}

void sampler_stop(Sampler *sampler)
{
    LOCK_SCOPE(&sampler->events_lock);
    if (sampler->cpu_events != NULL)
        cpu_events_check_counters(sampler->cpu_events, &sampler->notifier);
    g_clear_pointer(&sampler->cpu_events, cpu_events_free);
    g_clear_pointer(&sampler->task_events, task_events_free);
    if (sampler->rate_limit.rate_hz > 0)
        rate_limit_restore(&sampler->rate_limit, &sampler->notifier);
    /* Closing a tracepoint takes the kernel a while, which would lengthen the recording. */
    for (guint i = 0; sampler->tracer != NULL && i < sampler->trace_rings->len; i++)
        ring_set_paused(sampler->trace_rings->pdata[i], true);
    atomic_store(&sampler->stopped, true);
}

void sampler_free(Sampler *sampler)
{
    sampler_stop(sampler);
    sampler_end_trace(sampler);
    g_clear_pointer(&sampler->sample_rings, g_ptr_array_unref);
    g_clear_pointer(&sampler->trace_rings, g_ptr_array_unref);
    g_clear_pointer(&sampler->rings, g_ptr_array_unref);
    g_async_queue_unref(sampler->added_rings);
    g_free(sampler->cgroup_folder);
    plan_clear(&sampler->plan);
    g_mutex_clear(&sampler->events_lock);
    g_clear_pointer(&sampler->drain_timer, drain_timer_free);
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

bool sampler_follows_tasks(const Sampler *sampler)
{
    return sampler->per_task;
}

uint64_t sampler_peak_bytes_per_s(const Sampler *sampler)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < sampler->rings->len; i++) {
        const PerfStream *stream = ((const Ring *)sampler->rings->pdata[i])->stream;
        bytes += (uint64_t)stream->rate_hz / stream->source.thinning * stream_sample_bytes(stream);
    }
    return bytes;
}

void sampler_wait(Sampler *sampler, uint64_t until_ns)
{
    drain_timer_wait(sampler->drain_timer, until_ns);
}

void sampler_interrupt(Sampler *sampler)
{
    drain_timer_interrupt(sampler->drain_timer);
}

static void take_added_rings(Sampler *sampler)
{
    for (Ring *ring; (ring = g_async_queue_try_pop(sampler->added_rings)) != NULL;) {
        g_ptr_array_add(sampler->rings, ring);
        drain_timer_add_ring(sampler->drain_timer, ring);
        overload_add_ring(&sampler->overload, ring);
    }
}

/*
 * Whatever a sample from before the cutoff depends on, its fork or its mapping, was in a ring
 * before the sample was taken, and so is in this batch or an earlier one.
 */
uint64_t sampler_drain(Sampler *sampler, Batch *batch, size_t limit_bytes)
{
    const bool stopped = atomic_load(&sampler->stopped);
    take_added_rings(sampler);
    const DrainPass pass = {
        .batch = batch,
        .limit_bytes = limit_bytes - MIN(limit_bytes, SIDE_BAND_RESERVE_BYTES),
        .side_band_limit_bytes = limit_bytes,
        .until_ns = clock_now_ns(),
        .clock_offset_ns = sampler->clock_offset_ns,
        .scratch = sampler->scratch,
        .own_pid = getpid(),
        .faults_merged = sampler->overload.faults_merged,
    };
    for (guint i = 0; i < sampler->rings->len; i++) {
        Ring *ring = sampler->rings->pdata[i];
        if (ring->control == NULL)
            continue;
        ring_drain(ring, &pass);
        if (!sampler->per_task)
            ring_vary_period(ring, pass.until_ns);
        if (stopped && ring->stream->mode != STREAM_TRACE)
            ring_report_last_losses(ring, &pass);
    }
    overload_review(&sampler->overload, sampler->rings, &pass);
    drain_timer_set_storm(sampler->drain_timer, sampler->rings, sampler->overload.fault_storm);
    return pass.until_ns;
}

void sampler_observe(Sampler *sampler, const Record *record)
{
    LOCK_SCOPE(&sampler->events_lock);
    if (sampler->task_events != NULL)
        task_events_observe(sampler->task_events, record);
    if (sampler->tracer != NULL)
        tracer_observe(sampler->tracer, record);
}

/* Appends rings for `cpu` like those of `model_cpu`. False with errno set if one is refused. */
static bool copy_rings(const GPtrArray *rings, uint32_t model_cpu, uint32_t cpu, GPtrArray *copies)
{
    for (guint i = 0; i < rings->len; i++) {
        const Ring *model = rings->pdata[i];
        if (model->cpu != model_cpu)
            continue;
        /* An alias's owner is the same CPU's ring of the stream before. */
        Ring *ring = model->owner != NULL
                         ? ring_new_alias(model->stream, copies->pdata[copies->len - 1])
                         : ring_new(model->stream, cpu, model->size_bytes);
        if (ring == NULL)
            return false;
        g_ptr_array_add(copies, ring);
    }
    return true;
}

/* Its events are opened later, like those of a CPU that has come back online. */
static void add_cpu(Sampler *sampler, uint32_t cpu)
{
    const uint32_t model_cpu = ((const Ring *)sampler->sample_rings->pdata[0])->cpu;
    g_autoptr(GPtrArray) rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_free);
    if (!copy_rings(sampler->sample_rings, model_cpu, cpu, rings) ||
        !copy_rings(sampler->trace_rings, model_cpu, cpu, rings)) {
        notify(&sampler->notifier, true, "CPU %u was added, and cannot be sampled: %s", cpu,
               g_strerror(errno));
        return;
    }
    if (sampler->counts != NULL)
        cpu_counts_add_cpu(sampler->counts, cpu);
    g_ptr_array_set_free_func(rings, NULL);
    for (guint i = 0; i < rings->len; i++) {
        Ring *ring = rings->pdata[i];
        register_ring(sampler, ring);
        if (ring->stream->mode != STREAM_TRACE)
            cpu_events_add_ring(sampler->cpu_events, ring);
        g_async_queue_push(sampler->added_rings, ring);
    }
}

/* A hypervisor can add CPUs to a running machine. */
static void look_for_new_cpus(Sampler *sampler, uint64_t now_ns)
{
    if (now_ns < sampler->looked_for_cpus_ns + LOOK_FOR_CPUS_EVERY_NS)
        return;
    sampler->looked_for_cpus_ns = now_ns;
    g_autoptr(GArray) cpus = sysfs_present_cpus();
    for (guint i = 0; i < cpus->len; i++) {
        const uint32_t cpu = g_array_index(cpus, uint32_t, i);
        if (!cpu_events_has_cpu(sampler->cpu_events, cpu) && !cpu_is_nohz_full(cpu))
            add_cpu(sampler, cpu);
    }
}

bool sampler_maintain(Sampler *sampler, uint64_t observed_until_ns)
{
    LOCK_SCOPE(&sampler->events_lock);
    if (sampler->task_events != NULL)
        task_events_maintain(sampler->task_events, observed_until_ns);
    if (sampler->tracer != NULL)
        tracer_maintain(sampler->tracer, observed_until_ns, &sampler->notifier);
    if (sampler->cpu_events != NULL)
        look_for_new_cpus(sampler, observed_until_ns);
    return sampler->cpu_events != NULL &&
           cpu_events_maintain(sampler->cpu_events, &sampler->notifier);
}

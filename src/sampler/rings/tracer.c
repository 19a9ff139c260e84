#include "tracer.h"

#include "cpu_events.h"
#include "drilltop/sampler/sysfs.h"
#include "task_events.h"

/* Events on threads are spared storms elsewhere, but each takes a descriptor on every CPU. */
#define MAX_TASK_EVENTS 2048

struct Tracer {
    GPtrArray *rings;
    CpuEvents *cpu_events;
    TaskEvents *task_events; /* where set, the CPUs' events tell only of wake-ups */
    PerfStream wakeups;
    GPtrArray *wakeup_rings;
};

static size_t count_threads(const SamplerOptions *scope)
{
    size_t count = 0;
    for (size_t i = 0; i < scope->pid_count; i++) {
        g_autoptr(GPtrArray) names = sysfs_list("/proc/%d/task", scope->pids[i]);
        count += names->len;
    }
    return count;
}

static void set_paused(GPtrArray *rings, bool paused)
{
    for (guint i = 0; i < rings->len; i++)
        ring_set_paused(rings->pdata[i], paused);
}

/* A thread's own events miss the wake-ups that come while another thread has the CPU. */
static GPtrArray *make_wakeup_rings(Tracer *tracer)
{
    GPtrArray *aliases = g_ptr_array_new_with_free_func((GDestroyNotify)ring_free);
    for (guint i = 0; i < tracer->rings->len; i++) {
        const Ring *owner = tracer->rings->pdata[i];
        if (owner->stream->source.profile != SOURCE_SWITCHES)
            continue;
        tracer->wakeups = *owner->stream;
        tracer->wakeups.source.attr.context_switch = false;
        Ring *alias = ring_new_alias(&tracer->wakeups, owner);
        if (alias != NULL)
            g_ptr_array_add(aliases, alias);
    }
    set_paused(aliases, false);
    return aliases;
}

Tracer *tracer_open(GPtrArray *rings, const SamplerOptions *scope, const char *cgroup_folder)
{
    Tracer *tracer = g_new0(Tracer, 1);
    /* A copy, since the caller's array grows when a CPU is added. */
    rings = tracer->rings = g_ptr_array_copy(rings, NULL, NULL);
    set_paused(rings, false);
    if (scope->pid_count > 0 && cgroup_folder == NULL &&
        count_threads(scope) * rings->len <= MAX_TASK_EVENTS) {
        tracer->task_events = task_events_new(rings, scope, NULL);
        rings = tracer->wakeup_rings = make_wakeup_rings(tracer);
    }
    if ((tracer->cpu_events = cpu_events_new(rings, cgroup_folder, NULL, NULL)) == NULL)
        g_clear_pointer(&tracer, tracer_close);
    return tracer;
}

void tracer_close(Tracer *tracer)
{
    set_paused(tracer->rings, true);
    g_clear_pointer(&tracer->cpu_events, cpu_events_free);
    g_clear_pointer(&tracer->task_events, task_events_free);
    g_clear_pointer(&tracer->wakeup_rings, g_ptr_array_unref);
    g_ptr_array_unref(tracer->rings);
    g_free(tracer);
}

void tracer_observe(Tracer *tracer, const Record *record)
{
    if (tracer->task_events != NULL)
        task_events_observe(tracer->task_events, record);
}

void tracer_maintain(Tracer *tracer, uint64_t observed_until_ns, const Notifier *notifier)
{
    if (tracer->task_events != NULL)
        task_events_maintain(tracer->task_events, observed_until_ns);
    if (!ring_is_paused(tracer->rings->pdata[0]))
        cpu_events_maintain(tracer->cpu_events, notifier);
}

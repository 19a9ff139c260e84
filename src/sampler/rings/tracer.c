#include "tracer.h"

#include "cpu_events.h"
#include "drilltop/sampler/sysfs.h"
#include "task_events.h"

/* Events on a few threads hear nothing of a storm elsewhere, but take a descriptor on each CPU. */
#define MAX_TASK_EVENTS 2048

struct Tracer {
    GPtrArray *rings;
    CpuWatch *cpu_watch;
    TaskWatch *task_watch; /* where set, the CPUs' events tell only of wake-ups */
    Stream wakeups;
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
    GPtrArray *guests = g_ptr_array_new_with_free_func((GDestroyNotify)ring_free);
    for (guint i = 0; i < tracer->rings->len; i++) {
        const Ring *host = tracer->rings->pdata[i];
        if (host->stream->source.profile != SOURCE_SWITCHES)
            continue;
        tracer->wakeups = *host->stream;
        tracer->wakeups.source.attr.context_switch = false;
        Ring *guest = ring_new_guest(&tracer->wakeups, host);
        if (guest != NULL)
            g_ptr_array_add(guests, guest);
    }
    set_paused(guests, false);
    return guests;
}

Tracer *tracer_open(GPtrArray *rings, const SamplerOptions *scope, const char *cgroup_folder)
{
    Tracer *tracer = g_new0(Tracer, 1);
    /* A copy, since the caller's array grows when a CPU is added. */
    rings = tracer->rings = g_ptr_array_copy(rings, NULL, NULL);
    set_paused(rings, false);
    if (scope->pid_count > 0 && cgroup_folder == NULL &&
        count_threads(scope) * rings->len <= MAX_TASK_EVENTS) {
        tracer->task_watch = task_watch_new(rings, scope, NULL);
        rings = tracer->wakeup_rings = make_wakeup_rings(tracer);
    }
    if ((tracer->cpu_watch = cpu_watch_new(rings, cgroup_folder, NULL, NULL)) == NULL)
        g_clear_pointer(&tracer, tracer_close);
    return tracer;
}

void tracer_close(Tracer *tracer)
{
    set_paused(tracer->rings, true);
    g_clear_pointer(&tracer->cpu_watch, cpu_watch_free);
    g_clear_pointer(&tracer->task_watch, task_watch_free);
    g_clear_pointer(&tracer->wakeup_rings, g_ptr_array_unref);
    g_ptr_array_unref(tracer->rings);
    g_free(tracer);
}

void tracer_observe(Tracer *tracer, const Record *record)
{
    if (tracer->task_watch != NULL)
        task_watch_observe(tracer->task_watch, record);
}

void tracer_upkeep(Tracer *tracer, uint64_t observed_until_ns, const Notifier *notifier)
{
    if (tracer->task_watch != NULL)
        task_watch_upkeep(tracer->task_watch, observed_until_ns);
    if (!ring_is_paused(tracer->rings->pdata[0]))
        cpu_watch_upkeep(tracer->cpu_watch, notifier);
}

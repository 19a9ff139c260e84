#include "drilltop/capture/profiler.h"

#include <stdatomic.h>

#include "drilltop/base/error.h"
#include "drilltop/sampler/multiplex.h"
#include "drilltop/unwind/unwind.h"
#include "offcpu/waits.h"
#include "perf/drainer.h"
#include "perf/pipeline.h"

struct Profiler {
    Sampler *sampler;
    /* These are NULL where nothing may be sampled. */
    Drainer *drainer;
    Pipeline *pipeline;
    Waits *waits;
    GThread *unwinding_thread;
    atomic_uint_least64_t end_ns; /* when it was disabled, or UINT64_MAX */
    MultiplexScaling scaling;
    Dispatch dispatch;
};

static void add_notice(const Notice *notice, void *writer)
{
    writer_add_notice(writer, notice);
}

static void handle_item(const RecordSource *source, const Record *record, const Gap *gap,
                        void *user)
{
    Profiler *profiler = user;
    Record scaled;
    if (record != NULL && record->type == PERF_RECORD_SAMPLE && record->sample.running_ns != 0) {
        scaled = *record;
        scaled.sample.period = multiplex_scale(&profiler->scaling, source, record);
        record = &scaled;
    }
    if (source->profile == SOURCE_SIDE_BAND)
        sampler_observe(profiler->sampler, record);
    if (record != NULL)
        dispatch_record(&profiler->dispatch, source, record);
    else
        dispatch_gap(&profiler->dispatch, source, gap);
}

static void handle_batch(Batch *batch, uint64_t until_ns, void *user)
{
    Profiler *profiler = user;
    batch_replay(batch, handle_item, profiler);
    dispatch_advance(&profiler->dispatch, MIN(until_ns, atomic_load(&profiler->end_ns)));
    if (sampler_maintain(profiler->sampler, until_ns))
        pipeline_resync(profiler->pipeline, clock_now_ns());
}

static void *unwind_batches(void *user)
{
    Profiler *profiler = user;
    drainer_consume(profiler->drainer, handle_batch, profiler);
    return NULL;
}

Profiler *profiler_start(const ProfilerOptions *options, Writer *writer, GError **error)
{
    const SamplerOptions sampling = {
        .pids = options->pids,
        .pid_count = options->pid_count,
        .from_exec = options->from_exec,
        .cgroup = options->cgroup,
        .frequency_hz = options->frequency_hz,
        .stack_bytes = options->stack_bytes,
        .register_mask = unwind_register_mask(UNWIND_HOST),
        .events = options->events,
        .optional_events = options->optional_events,
        .counts = options->cpu_counts,
        .notifier = {add_notice, writer},
    };
    Sampler *sampler = sampler_open(&sampling, error);
    if (sampler == NULL)
        return NULL;

    Profiler *profiler = g_new0(Profiler, 1);
    atomic_init(&profiler->end_ns, UINT64_MAX);
    profiler->sampler = sampler;
    if (sampler_profile(sampler, 0) != NULL) {
        profiler->drainer = drainer_start(sampler, options->live);
        profiler->pipeline = pipeline_new(options, sampler_needs_filter(profiler->sampler), writer);
        const Profile *profile;
        for (uint32_t i = 0; (profile = sampler_profile(profiler->sampler, i)) != NULL; i++)
            pipeline_add_profile(profiler->pipeline, profile);
        pipeline_subscribe(profiler->pipeline, &profiler->dispatch);
        profiler->waits = waits_start(options, profiler->sampler, profiler->pipeline,
                                      &profiler->dispatch, writer);
        profiler->unwinding_thread = g_thread_new("drilltop-unwind", unwind_batches, profiler);
    }
    return profiler;
}

void profiler_disable(Profiler *profiler)
{
    atomic_store(&profiler->end_ns, MIN(atomic_load(&profiler->end_ns), clock_now_ns()));
    sampler_stop(profiler->sampler);
}

void profiler_stop(Profiler *profiler)
{
    profiler_disable(profiler);
    if (profiler->drainer != NULL) {
        drainer_stop(profiler->drainer);
        g_thread_join(profiler->unwinding_thread);
        drainer_free(profiler->drainer);
        waits_stop(profiler->waits, atomic_load(&profiler->end_ns));
        pipeline_free(profiler->pipeline);
    }
    multiplex_clear(&profiler->scaling);
    sampler_free(profiler->sampler);
    g_free(profiler);
}

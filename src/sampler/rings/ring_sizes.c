#include "ring_sizes.h"

#include <errno.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/sampler/event.h"
#include "drilltop/sampler/sysfs.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* How long the draining thread can be kept from running before samples are lost. */
#define WANTED_SLACK_MS 300
#define LEAST_SLACK_MS 80
/* A ring that is drained by the timer may fill by a third between passes. */
#define DRAINS_PER_FILL 3
#define MIN_DRAIN_INTERVAL_NS (25 * NS_PER_MS)

#define SIDE_BAND_BYTES (512 * KIB)
#define MIN_WANTED_BYTES (512 * KIB)
#define MIN_STEADY_BYTES (4 * MIB) /* so that at the default rate it needs few passes */
#define MAX_RING_BYTES (32 * MIB)
#define MAX_TOTAL_BYTES (1024 * MIB)
#define MAX_SHARE_OF_MEMORY 32
#define MAX_SHARE_OF_LIMIT 4
#define MIN_RING_BYTES (16 * KIB)
#define MIN_SAMPLES_IN_RING 7
/* For this many halvings, rings with stack copies keep room for whole ones. */
#define SPARING_HALVINGS 3

/* A task's event starts its period afresh in each child; at this rate, 2 ms suffice to be seen. */
#define PER_TASK_RATE_HZ 500

static uint64_t bytes_for(const PerfStream *stream, uint64_t duration_ms)
{
    return stream_sample_bytes(stream) * stream->rate_hz * duration_ms / 1000;
}

size_t ring_wanted_bytes(const PerfStream *stream, uint32_t oversampling)
{
    if (stream->source.profile == SOURCE_SIDE_BAND)
        return SIDE_BAND_BYTES;
    if (stream->ring_bytes != 0)
        return stream->ring_bytes;
    uint64_t bytes = bytes_for(stream, WANTED_SLACK_MS);
    if (stream->steady)
        bytes = MAX(bytes, oversampling > 1 ? bytes_for(stream, LEAST_SLACK_MS) * oversampling
                                            : MIN_STEADY_BYTES);
    return (size_t)1 << g_bit_storage(CLAMP(bytes, MIN_WANTED_BYTES, MAX_RING_BYTES) - 1);
}

uint64_t ring_drain_interval_ns(const Ring *ring)
{
    if (!ring->stream->steady && ring->stream->mode != STREAM_FAULT_STORM)
        return 0;
    const size_t size_bytes = (ring->owner != NULL ? ring->owner : ring)->size_bytes;
    const uint64_t interval_ns =
        size_bytes * NS_PER_S / bytes_for(ring->stream, 1000) / DRAINS_PER_FILL;
    return interval_ns >= MIN_DRAIN_INTERVAL_NS ? interval_ns : 0;
}

void stream_fit_to_ring(PerfStream *stream, size_t ring_bytes, uint32_t oversampling)
{
    struct perf_event_attr *attr = &stream->source.attr;
    const size_t share_bytes = ring_bytes / (MIN_SAMPLES_IN_RING + 1);
    attr->sample_stack_user = (uint32_t)MIN(attr->sample_stack_user, share_bytes);
    if (!stream->steady)
        return;
    const uint64_t room = ring_bytes / MAX(bytes_for(stream, LEAST_SLACK_MS), 1);
    stream->source.thinning = (uint32_t)CLAMP(room, 1, oversampling);
    stream->rate_hz *= stream->source.thinning;
    attr->sample_period /= stream->source.thinning;
}

static uint32_t oversampling_for(const PerfStream *stream, bool per_task)
{
    return per_task && stream->steady ? MAX(PER_TASK_RATE_HZ / stream->rate_hz, 1) : 1;
}

static size_t ring_bytes(const PerfStream *stream, bool per_task, uint32_t halvings)
{
    const size_t wanted_bytes = ring_wanted_bytes(stream, oversampling_for(stream, per_task));
    const bool spared = halvings <= SPARING_HALVINGS && stream->source.attr.sample_stack_user > 0;
    const size_t least_bytes = spared ? MIN_WANTED_BYTES : MIN_RING_BYTES;
    return MAX(wanted_bytes >> halvings, MAX(least_bytes, (size_t)getpagesize()));
}

/* Returns 0 or an errno. */
static int try_mapping(GPtrArray *rings, const GArray *streams, const GArray *cpus, bool per_task,
                       uint32_t halvings)
{
    for (guint i = 0; i < streams->len; i++) {
        const PerfStream *stream = &g_array_index(streams, PerfStream, i);
        for (guint j = 0; j < cpus->len; j++) {
            const uint32_t cpu = g_array_index(cpus, uint32_t, j);
            if (!cpu_list_has(stream->cpus, cpu))
                continue;
            Ring *ring = stream->mode == STREAM_FAULT_STORM
                             ? ring_new_alias(stream, rings->pdata[rings->len - cpus->len])
                             : ring_new(stream, cpu, ring_bytes(stream, per_task, halvings));
            if (ring == NULL) {
                const int failure = errno;
                g_ptr_array_set_size(rings, 0);
                return failure;
            }
            g_ptr_array_add(rings, ring);
        }
    }
    return 0;
}

uint64_t rings_bytes_per_cpu(const GArray *streams, bool per_task, uint32_t halvings)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < streams->len; i++) {
        const PerfStream *stream = &g_array_index(streams, PerfStream, i);
        if (stream->mode != STREAM_FAULT_STORM)
            bytes += ring_bytes(stream, per_task, halvings) + (uint64_t)getpagesize();
    }
    return bytes;
}

static bool can_halve(const GArray *streams, bool per_task, uint32_t halvings)
{
    return halvings <= SPARING_HALVINGS || rings_bytes_per_cpu(streams, per_task, halvings + 1) <
                                               rings_bytes_per_cpu(streams, per_task, halvings);
}

uint32_t rings_halvings(const GArray *streams, bool per_task, uint32_t cpu_count,
                        uint64_t memory_bytes)
{
    const uint64_t cap_bytes = MIN(MAX_TOTAL_BYTES, memory_bytes / MAX_SHARE_OF_MEMORY);
    uint32_t halvings = 0;
    while (rings_bytes_per_cpu(streams, per_task, halvings) * cpu_count > cap_bytes &&
           can_halve(streams, per_task, halvings))
        halvings++;
    return halvings;
}

/*
 * Fits every stream, and describes the worst reduction, or returns NULL. Shorter stack copies are
 * `harmful`. Smaller rings are only a risk, and a lost sample is counted anyway.
 */
static char *fit_streams(GArray *streams, bool per_task, uint32_t halvings, bool *harmful)
{
    char *reduced = NULL;
    for (guint i = 1; i < streams->len; i++) {
        PerfStream *stream = &g_array_index(streams, PerfStream, i);
        const size_t size_bytes = ring_bytes(stream, per_task, halvings);
        const uint32_t wanted_stack_bytes = stream->source.attr.sample_stack_user;
        stream_fit_to_ring(stream, size_bytes, oversampling_for(stream, per_task));
        const uint32_t stack_bytes = stream->source.attr.sample_stack_user;
        if (!*harmful && stack_bytes < wanted_stack_bytes) {
            *harmful = true;
            g_free(reduced);
            reduced = g_strdup_printf("stack copies to %zu KiB", stack_bytes / KIB);
        } else if (reduced == NULL && halvings > 0 &&
                   size_bytes < bytes_for(stream, LEAST_SLACK_MS)) {
            reduced = g_strdup_printf("rings to %zu KiB", size_bytes / KIB);
        }
    }
    return reduced;
}

/* Rings may take a larger share of a cgroup's limit than of the machine, which others need too. */
static uint64_t ring_memory_bytes(void)
{
    const uint64_t machine_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    return MIN(machine_bytes, memory_limit_bytes() / MAX_SHARE_OF_LIMIT * MAX_SHARE_OF_MEMORY);
}

GPtrArray *rings_map(GArray *streams, bool per_task, const Notifier *notifier, GError **error)
{
    g_autoptr(GPtrArray) rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_free);
    if (streams->len == 0)
        return g_steal_pointer(&rings);
    g_autoptr(GArray) cpus = sysfs_present_cpus();
    const uint32_t capped = rings_halvings(streams, per_task, cpus->len, ring_memory_bytes());
    const uint64_t wanted_kib = rings_bytes_per_cpu(streams, per_task, capped) / KIB;

    /* There is no way to ask how much the user's other programs have locked, so try. */
    uint32_t halvings = capped;
    int failure;
    while ((failure = try_mapping(rings, streams, cpus, per_task, halvings)) != 0) {
        g_debug("rings, halved %u times: %s", halvings, g_strerror(failure));
        if (failure != EPERM && failure != ENOMEM) {
            error_set_errno(error, failure, "cannot map perf's rings");
            return NULL;
        }
        if (!can_halve(streams, per_task, halvings))
            break;
        halvings++;
    }

    bool harmful = false;
    g_autofree char *reduced =
        failure == 0 ? fit_streams(streams, per_task, halvings, &harmful) : NULL;
    g_autofree char *cure = g_strdup_printf(
        "raise ulimit -l, or: sudo sysctl kernel.perf_event_mlock_kb=%" G_GUINT64_FORMAT,
        wanted_kib);
    if (failure != 0)
        notify(notifier, true, "No profiles: no locked memory is left; %s", cure);
    else if (reduced != NULL && halvings > capped)
        notify(notifier, harmful, "Little locked memory cuts %s; %s", reduced, cure);
    else if (reduced != NULL)
        notify(notifier, harmful, "The cap on ring memory cuts %s; lower -F or sample fewer events",
               reduced);
    return g_steal_pointer(&rings);
}

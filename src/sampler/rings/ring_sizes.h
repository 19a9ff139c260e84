/*
 * Sizes and maps the rings. Locked memory is scarce, so all are halved until they fit, and each
 * stream is then adapted to the ring that it got.
 */
#pragma once

#include "ring.h"

/* The ring size that a stream wants on each CPU, if sampled `oversampling` times as often. */
size_t ring_wanted_bytes(const PerfStream *stream, uint32_t oversampling);

/* The memory that the streams' rings lock on each CPU, once halved so many times. */
uint64_t rings_bytes_per_cpu(const GArray *streams, bool per_task, uint32_t halvings);

/* How many times the rings must be halved to fit under the cap, or to be as small as they get. */
uint32_t rings_halvings(const GArray *streams, bool per_task, uint32_t cpu_count,
                        uint64_t memory_bytes);

/*
 * How long a ring can go undrained, however busy its CPU. 0 if that is unknown or too short to be
 * worth a timer; the kernel then has to wake us when the ring fills.
 */
uint64_t ring_drain_interval_ns(const Ring *ring);

/*
 * Shortens the stack copy until the ring holds several samples. If there is room to spare, a steady
 * stream is then sampled up to `oversampling` times as often, and thinned by as much.
 */
void stream_fit_to_ring(PerfStream *stream, size_t ring_bytes, uint32_t oversampling);

/*
 * A Ring for each stream on each of its CPUs, online or not, the side band's first. Empty, with a
 * notice, where no memory may be locked.
 */
GPtrArray *rings_map(GArray *streams, bool per_task, const Notifier *notifier, GError **error);

/* Sizes and maps the rings, and fits the streams to the memory that they got. */
#pragma once

#include "ring.h"

/* What a stream would like on each CPU, times `oversampling` if it is paced. */
size_t layout_wanted_bytes(const Stream *stream, uint32_t oversampling);

/* The memory that the streams' rings lock on each CPU, once halved so many times. */
uint64_t layout_bytes_per_cpu(const GArray *streams, bool per_task, uint32_t halvings);

/* How many times the rings must be halved to fit under the cap, or to be as small as they get. */
uint32_t layout_halvings(const GArray *streams, bool per_task, uint32_t cpu_count,
                         uint64_t memory_bytes);

/*
 * How long a ring may be left alone, however busy its CPU. 0 where that cannot be told or is too
 * short to be worth a timer, so that the ring has to call when it fills.
 */
uint64_t layout_patience_ns(const Ring *ring);

/*
 * Shortens the stack copy until the ring holds several samples. With room to spare, a paced stream
 * is then sampled up to `oversampling` times as often, and thinned by as much.
 */
void layout_fit(Stream *stream, size_t ring_bytes, uint32_t oversampling);

/*
 * A Ring for each stream on each of its CPUs, online or not, the side band's first. Empty, with a
 * notice, where no memory may be locked.
 */
GPtrArray *layout_map_rings(GArray *streams, bool per_task, const Notifier *notifier,
                            GError **error);

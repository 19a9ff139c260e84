/* Sizes and maps the rings, and fits the streams to the memory that they got. */
#pragma once

#include "ring.h"

/* What a stream would like on each CPU, times `oversampling` if it is paced. */
size_t layout_wanted_bytes(const Stream *stream, uint32_t oversampling);

/* How many times the rings must be halved for `total_bytes` to fit under the cap. */
uint32_t layout_halvings(uint64_t total_bytes, uint64_t memory_bytes);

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

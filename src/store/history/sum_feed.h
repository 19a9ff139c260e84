/* Hands a visitor sums in place of samples, from as few chunks as it can. */
#pragma once

#include "segment.h"

/*
 * `segments` are those with samples that touch the wanted range, in order. It takes out those that
 * it has answered for, so the samples of the rest have to be read.
 */
void sum_feed_run(SegmentSet *set, const Profile *profile, ChunkLabel wanted, GPtrArray *segments,
                  const SampleVisitor *visitor, void *user);

/* Gives a visitor rollups in place of samples, from as few chunks as it can. */
#pragma once

#include "segments.h"

/*
 * `segments` are those with samples that touch the wanted range, in order. It takes out those that
 * it has answered for, so the samples of the rest have to be read.
 */
void rollup_reader_run(SegmentSet *set, const Profile *profile, ChunkInfo wanted,
                       GPtrArray *segments, const SampleVisitor *visitor, void *user);

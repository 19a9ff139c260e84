/* What a writer puts into CHUNK_META: the run, and its profiles, notices and clock steps. */
#pragma once

#include "../format/readings.h"

typedef struct {
    json_t *run, *profiles, *notices;
    json_t *clocks;  /* the last pair that was written, and any since */
    ClockPair clock; /* the latest */
    bool changed;    /* something has yet to be written */
    /* Descriptions are long, so a chunk leaves out this many, which the segment has already. */
    size_t profiles_sent;
} RunMeta;

void run_meta_init(RunMeta *meta, const Run *run);
void run_meta_clear(RunMeta *meta);

/*
 * Adds the notice unless it is there already. At most MAX_NOTICES are kept. A complaint that
 * repeats with another name or number each time must not crowd out a different one, so such repeats
 * stop early. If any are left out, a notice says so.
 */
void run_meta_add_notice(RunMeta *meta, const Notice *notice);
void run_meta_set_clock(RunMeta *meta, ClockPair clock);
/* A chunk with what has changed and some of the new metrics. Call it until it returns NULL. */
Chunk *run_meta_take_chunk(RunMeta *meta, ReadingEncoder *readings, uint32_t segment);

/* What a store knows about its run: host, profiles, clocks, notices, and the state of the file. */
#pragma once

#include "run_spans.h"

#define LISTED_DAMAGE 4

typedef struct {
    bool has_run;
    Run run;
    Profile profiles[WRITER_MAX_PROFILES]; /* by id */
    uint32_t profile_count;
    GArray *clocks; /* ClockPair, in time order */
    Notice notices[MAX_NOTICES];
    uint32_t notice_count;
    GStringChunk *strings;
    RunSpans run_spans;

    bool ended;
    uint64_t damaged_places;
    uint64_t damaged_bytes;
    uint64_t damage_times_ns[LISTED_DAMAGE]; /* of the first few places */
    bool cut;
    Notice problems[4]; /* damage, a missing end, and the two of `run_spans` */
    uint32_t problem_count;
} RunCatalog;

void catalog_init(RunCatalog *catalog);
void catalog_copy(RunCatalog *copy, const RunCatalog *catalog);
void catalog_clear(RunCatalog *catalog);

/* Takes all of a CHUNK_META but its metrics. */
void catalog_add_meta(RunCatalog *catalog, const json_t *meta);
void catalog_add_damage(RunCatalog *catalog, uint64_t size_bytes, uint64_t near_ns);
/* Rewrites the notices in `problems`, with times counted from the start of `span`. */
void catalog_update_problems(RunCatalog *catalog, TimeRange span);

int64_t catalog_wall_ns(const RunCatalog *catalog, uint64_t time_ns);
uint64_t catalog_time_at_wall(const RunCatalog *catalog, int64_t wall_ns);

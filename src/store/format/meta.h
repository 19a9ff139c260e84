/* The JSON of CHUNK_META. Decoded strings point into the JSON, and absent fields read as empty. */
#pragma once

#include <jansson.h>

#include "drilltop/model/metric.h"
#include "drilltop/model/profile.h"
#include "drilltop/model/run.h"
#include "format.h"

/* The two clocks at one moment. It holds until the next. */
typedef struct {
    uint64_t time_ns;
    int64_t wall_ns;
} ClockPair;

static inline int64_t clock_pair_wall_ns(ClockPair pair, uint64_t time_ns)
{
    return pair.wall_ns + (int64_t)(MIN(time_ns, MAX_TIME_NS) - pair.time_ns);
}

/* What a file of a folder says of itself. The texts are empty for any other recording. */
typedef struct {
    const char *name; /* that the file was given */
    const char *run;  /* the same in all files of one run */
    const char *boot; /* the kernel's id of that boot, where it is known */
} FolderPart;

/* A key that only the folder merge adds: which run of a timeline this is, from 0. */
#define META_RUN_NUMBER "run_number"

json_t *meta_encode_run(const Run *run);
json_t *meta_encode_profile(uint32_t id, const Profile *profile);
json_t *meta_encode_metric(uint32_t id, const Metric *metric);
json_t *meta_encode_notice(const Notice *notice);
json_t *meta_encode_clock(ClockPair pair);
json_t *meta_encode_part(const FolderPart *part);

uint64_t meta_decode_id(const json_t *json);
Run meta_decode_run(const json_t *json);
Profile meta_decode_profile(const json_t *json);
Metric meta_decode_metric(const json_t *json);
Notice meta_decode_notice(const json_t *json);
ClockPair meta_decode_clock(const json_t *json);
FolderPart meta_decode_part(const json_t *json);

Chunk *meta_encode_chunk(const json_t *meta, uint32_t segment);
/* A chunk that holds only this array of notices. */
Chunk *meta_encode_notices(json_t *notices);
/* NULL where the chunk is malformed. */
json_t *meta_decode_chunk(const Chunk *chunk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

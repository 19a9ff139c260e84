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

json_t *meta_encode_run(const Run *run);
json_t *meta_encode_profile(uint32_t id, const Profile *profile);
json_t *meta_encode_metric(uint32_t id, const Metric *metric);
json_t *meta_encode_notice(const Notice *notice);
json_t *meta_encode_clock(ClockPair pair);

uint64_t meta_decode_id(const json_t *json);
Run meta_decode_run(const json_t *json);
Profile meta_decode_profile(const json_t *json);
Metric meta_decode_metric(const json_t *json);
Notice meta_decode_notice(const json_t *json);
ClockPair meta_decode_clock(const json_t *json);

Chunk *meta_encode_chunk(const json_t *meta, uint32_t segment);
/* NULL where the chunk is malformed. */
json_t *meta_decode_chunk(const Chunk *chunk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

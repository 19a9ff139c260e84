/* The profiles' history: chunks by segment, kept encoded, and a cache of decoded dictionaries. */
#pragma once

#include "../format/index.h"
#include "drilltop/store/store.h"
#include "read_error.h"

typedef struct SegmentSet SegmentSet;

SegmentSet *segments_new(uint64_t cache_bytes);
SegmentSet *segments_copy(const SegmentSet *set);
void segments_free(SegmentSet *set);

/* Keeps the kinds that it needs. Of the others it notes only how far their segment reaches. */
void segments_add_chunk(SegmentSet *set, Chunk *chunk);
void segments_add_part(SegmentSet *set, const IndexPart *part);
/* Drops the oldest segment and gives the time it ended. False where only one is left. */
bool segments_drop_oldest(SegmentSet *set, uint64_t *end_ns);
/* Without the cache. */
uint64_t segments_memory_bytes(const SegmentSet *set);
/* Of the chunks that have been read since they were added. */
ReadError segments_read_error(const SegmentSet *set);

/* These do what store.h says of their namesakes. */
void segments_set_interrupt(SegmentSet *set, bool (*check)(void *user), void *user);
bool segments_interrupted(const SegmentSet *set);
Losses segments_losses(SegmentSet *set, uint8_t profile, TimeRange range);
void segments_scan(SegmentSet *set, const Profile *profile, uint8_t id, TimeRange range,
                   const SampleVisitor *visitor, void *user);
void segments_each_loss(SegmentSet *set, uint8_t profile, TimeRange range, LossVisitor visit,
                        void *user);
void segments_each_usage(SegmentSet *set, TimeRange range, UsageVisitor visit, void *user);
void segments_each_dictionary(SegmentSet *set, TimeRange range, const DictionaryVisitor *visitor,
                              void *user);

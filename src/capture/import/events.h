/* The events that perf recorded: which one a record belongs to, and which profile each becomes. */
#pragma once

#include "drilltop/base/cursor.h"
#include "drilltop/base/idmap.h"
#include "drilltop/sampler/batch.h"
#include "drilltop/store/writer.h"

typedef struct {
    RecordSource source; /* first, so that a batch's Source leads back here */
    char *name;          /* perf's; NULL until known */
    uint64_t samples;    /* in the file; for a member of a sampled group, its leader's */
} PerfEvent;

typedef struct {
    GPtrArray *all; /* of PerfEvent */
    IdMap by_id;
    RecordSource bare; /* for side-band records that perf made up without the usual trailer */
    Profile profiles[WRITER_MAX_PROFILES];
    uint32_t profile_count;
} Events;

void events_init(Events *events);
void events_clear(Events *events);

/* The limit that one more event with these ids would exceed, or NULL. */
const char *events_excess(const Events *events, Cursor ids);
/* Takes a perf_event_attr of any age and its ids. False if it is malformed. */
bool events_add(Events *events, Cursor attr, Cursor ids);
/* Both are NULL where there is none. */
PerfEvent *events_at(const Events *events, uint32_t index);
PerfEvent *events_find(const Events *events, uint64_t id);

/* Decodes one of the kernel's records. NULL if it is malformed, or a sample of no known event. */
RecordSource *events_decode(Events *events, const struct perf_event_header *header, Record *record);

/* Call once the samples are counted. Sets each source's profile, SOURCE_SIDE_BAND for none. */
void events_choose_profiles(Events *events);

/* A sample taken with :S holds counter readings, and stands for a sample of each event read. */
bool events_has_readings(const struct perf_event_attr *attr);
/* The event of one of those readings, or NULL. */
PerfEvent *events_reading(const Events *events, const SampleRecord *sample, size_t index,
                          uint64_t *id, uint64_t *value);

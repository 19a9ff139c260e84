/* What a perf.data file holds that a recording cannot, and how to say so. */
#pragma once

#include "events.h"

typedef enum {
    SKIPPED_MALFORMED,
    SKIPPED_SECTIONS,
    SKIPPED_AUX_TRACE,
    SKIPPED_SWITCHES,
    SKIPPED_COUNTS,
    SKIPPED_DEFERRED_STACKS,
    SKIPPED_GUEST,
    SKIPPED_TIME,
    SKIPPED_ORDER,
    SKIPPED_MAPPINGS,
    SKIPPED_READINGS,
    SKIPPED_KINDS,
} SkippedKind;

#define SKIPPED_MAX_TYPES 8

typedef struct {
    uint64_t counts[SKIPPED_KINDS];
    uint64_t unknown_records;
    uint32_t unknown_types[SKIPPED_MAX_TYPES];
    uint32_t unknown_type_count;
    char *early_end; /* from records_describe_end */
} SkippedData;

/* Takes every record, and counts those that are left out for their type. */
void skipped_note(SkippedData *skipped, const struct perf_event_header *header);

/* A sentence for each thing that is left out. The events have their profiles by now. */
GPtrArray *skipped_describe(const SkippedData *skipped, const Events *events);

/* What a perf.data file holds that a recording cannot, and how to say so. */
#pragma once

#include "events.h"

typedef enum {
    OMITTED_MALFORMED,
    OMITTED_SECTIONS,
    OMITTED_AUX_TRACE,
    OMITTED_SWITCHES,
    OMITTED_COUNTS,
    OMITTED_DEFERRED_STACKS,
    OMITTED_GUEST,
    OMITTED_TIME,
    OMITTED_ORDER,
    OMITTED_MAPPINGS,
    OMITTED_READINGS,
    OMITTED_KINDS,
} Omitted;

#define OMISSIONS_MAX_TYPES 8

typedef struct {
    uint64_t counts[OMITTED_KINDS];
    uint64_t unknown_records;
    uint32_t unknown_types[OMISSIONS_MAX_TYPES];
    uint32_t unknown_type_count;
    char *early_end; /* from records_describe_end */
} Omissions;

/* Takes every record, and counts those that are left out for their type. */
void omissions_note(Omissions *omissions, const struct perf_event_header *header);

/* A sentence for each thing that is left out. The events have their profiles by now. */
GPtrArray *omissions_describe(const Omissions *omissions, const Events *events);

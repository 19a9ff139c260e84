/*
 * Where the user is in the Source tab, in a form that stays valid when the annotation is rebuilt.
 */
#pragma once

#include "drilltop/query/listing.h"

/* In the order that the key goes through them. The first four are a ListingKind. */
typedef enum {
    MODE_SOURCE = LISTING_SOURCE,
    MODE_MIXED = LISTING_MIXED,
    MODE_ASSEMBLY = LISTING_ASSEMBLY,
    MODE_GRAPH = LISTING_BLOCKS,
    MODE_ADDRESSES,
    MODE_COUNT,
} SourceMode;

/* Its strings are interned. With neither a line nor an address, it means the hottest row. */
typedef struct {
    const char *function;
    const char *module;
    Routine routine; /* has a name where the function was reached through a call */
    SourceMode mode;
    const char *line; /* as frame_line_name() spells it */
    uint64_t address;
} SourcePlace;

SourcePlace place_in_routine(const Routine *routine, SourceMode mode, uint64_t address);
/* Interned. */
const char *place_line_name(const Passage *passage, uint32_t number);
/* Sets the place's line and address to the row's. */
void place_at_row(SourcePlace *place, const ListingRow *row);
/* The row that is the place, or shows it best. */
uint32_t place_find_row(const SourcePlace *place, const Listing *listing);
/* The hottest instruction of a line, or NULL. With `calling`, of those that lead to a function. */
const Step *place_hottest_step(const Annotation *annotation, const SourceLine *line, bool calling);

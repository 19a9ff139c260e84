/* Other profiles beside the hotspots of one, as more columns: their weights, and ratios. */
#pragma once

#include "drilltop/query/hotspots.h"

/* A ratio of fewer samples than this, on either side, would be mostly noise. */
#define RATIO_MIN_SAMPLES 5

typedef struct {
    const char *title; /* the profile's name, or the ratio's: "CPI" */
    const char *key;   /* "self:faults", "ratio:cpu/instructions" */
    Unit unit;
    /* What the weights rest on. Both are NULL for a ratio. */
    const Profile *profile;
    Tally *tally;
    const ProfilePart *part; /* of that profile, or NULL for all of it */
} SideColumn;

typedef struct SideColumns SideColumns;

/*
 * Adds up each profile or part that the NULL-terminated `others` names (NULL for all profiles),
 * over the query's window and filter. `rows` holds the query's own hotspots, and gains the rows
 * that only the others have. Those borrow from the result.
 */
SideColumns *side_columns_new(Store *store, const Query *query, const char *const *others,
                              GroupBy group, GArray *rows);
void side_columns_free(SideColumns *beside);

/* NULL past the last. A ratio follows the profile that it is about. */
const SideColumn *side_column(const SideColumns *beside, size_t index);
/* The row's own weight in that column, or its ratio, which is NaN for too few samples. */
double side_column_value(const SideColumns *beside, const Hotspot *row, size_t column);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SideColumns, side_columns_free)

/* Other profiles beside the hotspots of one, as more columns: their weights, and ratios. */
#pragma once

#include "drilltop/query/hotspots.h"

/* A ratio of fewer samples than this, on either side, would be mostly noise. */
#define BESIDE_MIN_SAMPLES 5

typedef struct {
    const char *title; /* the profile's name, or the ratio's: "CPI" */
    const char *key;   /* "self:faults", "ratio:cpu/instructions" */
    Unit unit;
    /* What the weights rest on. Both are NULL for a ratio. */
    const Profile *profile;
    Tally *tally;
} BesideColumn;

typedef struct Beside Beside;

/*
 * Sums the NULL-terminated `others` over the query's window and filter; NULL stands for all. `rows`
 * are the query's own hotspots. It gains those that only the others have, which borrow from the
 * result.
 */
Beside *beside_new(Store *store, const Query *query, const Profile *const *others, GroupBy group,
                   GArray *rows);
void beside_free(Beside *beside);

/* NULL past the last. A ratio follows the profile that it tells of. */
const BesideColumn *beside_column(const Beside *beside, size_t index);
/* The row's own weight in that column, or its ratio, which is NaN for too few samples. */
double beside_value(const Beside *beside, const Hotspot *row, size_t column);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Beside, beside_free)

/* Which other event makes an event's count easier to read: CPI, a miss rate, and the like. */
#pragma once

#include <stddef.h>

#include "drilltop/base/units.h"

typedef struct {
    const char *event; /* a SPEC */
    Unit unit;
} RatioTerm;

/* Its value is factor × terms[above] / terms[below]. */
typedef struct {
    const char *name; /* "CPI" */
    size_t above;
    size_t below;
    double factor;
    Unit unit;
} Ratio;

/* The best ratio for terms[index], among terms with the same modifiers. False if there is none. */
bool ratio_find(const RatioTerm *terms, size_t count, size_t index, Ratio *ratio);

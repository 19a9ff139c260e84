#pragma once

#include "drilltop/query/listing.h"

/* Between two rows of a listing. */
typedef struct {
    uint32_t from;
    uint32_t to;
} Arrow;

/* Gives lanes to the shortest arrows that fit. Those that do not are left with their tips. */
void arrows_lay_out(Listing *listing, GArray *arrows);

/* Lays out the arrows that show jumps beside a listing. A *lane* is one column of arrows. */
#pragma once

#include "drilltop/query/listing.h"

/* Between two rows of a listing. */
typedef struct {
    uint32_t from;
    uint32_t to;
} Arrow;

/* Assigns lanes, shortest arrows first. An arrow that finds none shows only its two ends. */
void arrows_lay_out(Listing *listing, GArray *arrows);

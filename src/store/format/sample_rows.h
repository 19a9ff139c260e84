/* Samples, and their rollups, in the column codec. */
#pragma once

#include "drilltop/store/sample_block.h"
#include "rows.h"

/*
 * Makes decoded rows safe to use with this dictionary, by turning the ids that it lacks into the
 * missing ones. The block borrows the rows' columns.
 */
SampleBlock sample_rows_resolve(Rows *rows, const Chunk *chunk, const Profile *profile,
                                const Dictionary *dictionary);

/* The rows of CHUNK_ROLLUP and CHUNK_MERGED_ROLLUP. */
#pragma once

#include "drilltop/base/idmap.h"
#include "rows.h"

/* What a rollup keeps of a sample besides its task and its stack. */
typedef struct {
    uint64_t thinned;
    uint64_t labels[PROFILE_MAX_LABELS]; /* 0 unless the label has few values */
} LabelSet;

/* Numbers the label sets that occur, so that a row's key stays small. All zeros is empty. */
typedef struct {
    IdMap ids;
    GArray *sets;
} LabelSets;

uint32_t label_sets_intern(LabelSets *sets, const LabelSet *set);
void label_sets_clear(LabelSets *sets);

/* The samples with one task, stack and label set. */
typedef struct {
    uint32_t task;
    uint32_t stack;
    uint32_t label_set;
    uint64_t weight;
    uint64_t samples;
    double variation; /* the sum of the weights' squared distances from their mean */
} RollupRow;

/* The order in which they are written. */
static inline int rollup_row_compare(const RollupRow *a, const RollupRow *b)
{
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    if (a->stack != b->stack)
        return a->stack < b->stack ? -1 : 1;
    return (a->label_set > b->label_set) - (a->label_set < b->label_set);
}

/* Takes in the samples of another row with the same key. */
void rollup_row_add(RollupRow *row, const RollupRow *more);
RollupRow rollup_row_at(const Rows *rows, uint32_t index, LabelSets *sets);

/* Encodes rows, in order, as chunks with the header `info`. Its range covers all of their samples.
 */
typedef struct {
    ChunkInfo info;
    GPtrArray *chunks; /* where they go */
    const LabelSets *sets;
    Rows rows;
} RollupEncoder;

void rollup_encoder_add(RollupEncoder *encoder, const RollupRow *row);
/* Encodes what is left, and frees the table. */
void rollup_encoder_finish(RollupEncoder *encoder);

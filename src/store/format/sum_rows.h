/* The rows of CHUNK_SUMS and CHUNK_BUNDLE. */
#pragma once

#include "rows.h"

/* The samples with one task, stack and set of flags. */
typedef struct {
    uint32_t task;
    uint32_t stack;
    uint32_t flags;
    uint64_t weight;
    uint64_t samples;
    double scatter; /* the sum of the weights' squared distances from their mean */
} SumRow;

/* The order in which they are written. */
static inline int sum_row_compare(const SumRow *a, const SumRow *b)
{
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    if (a->stack != b->stack)
        return a->stack < b->stack ? -1 : 1;
    return (a->flags > b->flags) - (a->flags < b->flags);
}

/* Takes in the samples of another row with the same key. */
void sum_row_add(SumRow *row, const SumRow *more);
/* Of a table that was made with SUM_ROWS_EMPTY. */
SumRow sum_row_at(const Rows *rows, uint32_t index);

/* Encodes rows, in order, as chunks with one label. Its range covers all of their samples. */
typedef struct {
    ChunkLabel label;
    GPtrArray *chunks; /* where they go */
    Rows rows;         /* SUM_ROWS_EMPTY at first */
} SumEncoder;

void sum_encoder_add(SumEncoder *encoder, const SumRow *row);
/* Encodes what is left, and frees the table. */
void sum_encoder_finish(SumEncoder *encoder);

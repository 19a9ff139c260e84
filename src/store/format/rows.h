/* The column codec of samples, losses and usage: rows of integers, the first of them a time. */
#pragma once

#include "drilltop/store/store.h"
#include "format.h"

/* Recordings hold these numbers. A column that a chunk lacks is all zeros. */
enum {
    COLUMN_TIME = 0,
    COLUMN_WEIGHT = 1,
    COLUMN_STACK = 2,
    COLUMN_TASK = 3,
    COLUMN_CPU = 4,
    COLUMN_FLAGS = 5,
    COLUMN_SPAN = 6,
    COLUMN_ADDRESS = 7,
    COLUMN_TOUCH = 8,
    COLUMN_LATENCY = 9,
    COLUMN_OBJECT = 10,
    COLUMN_COUNT,

    COLUMN_SAMPLES = COLUMN_COUNT,
    COLUMN_SPREAD,
    SUM_COLUMN_COUNT,

    COLUMN_LOST = 1,
    COLUMN_THROTTLED = 2,
};

#define ROWS_MAX_COLUMNS 16

/* All zeros is an empty table. */
typedef struct {
    uint64_t *columns[ROWS_MAX_COLUMNS];
    uint32_t zeros[ROWS_MAX_COLUMNS]; /* how many of a column's first values are known to be 0 */
    uint32_t count;
    uint32_t capacity;
    uint32_t width; /* how many columns it has; 0 stands for COLUMN_COUNT */
} Rows;

#define SUM_ROWS_EMPTY ((Rows){.width = SUM_COLUMN_COUNT})

void rows_clear(Rows *rows);
/* The table must hold fewer than MAX_CHUNK_ROWS. There is a value for each column. */
void rows_append(Rows *rows, const uint64_t *values);
/* For a table of samples or sums: turns ids that the dictionary lacks into the missing ones. */
void rows_fit(Rows *rows, const Dictionary *dictionary);
/* For such a table. It borrows the columns. */
SampleBlock rows_as_block(const Rows *rows);
/* Empties the table into a chunk with this label and the rows' time range. */
Chunk *rows_encode(Rows *rows, ChunkLabel label);
/* Replaces the table's contents. `scratch` saves an allocation for each chunk. */
bool rows_decode(Rows *rows, const Chunk *chunk, GByteArray *scratch);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

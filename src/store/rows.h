/* The column codec of CHUNK_SAMPLES and CHUNK_LOSSES: rows of integers, the first of them a time.
 */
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
    COLUMN_COUNT,

    COLUMN_LOST = 1,
    COLUMN_THROTTLED = 2,
};

/* All zeros is an empty table. */
typedef struct {
    uint64_t *columns[COLUMN_COUNT];
    uint32_t zeros[COLUMN_COUNT]; /* how many of a column's first values are known to be 0 */
    uint32_t count;
    uint32_t capacity;
} Rows;

void rows_clear(Rows *rows);
/* The table must hold fewer than MAX_CHUNK_ROWS. */
void rows_append(Rows *rows, const uint64_t values[COLUMN_COUNT]);
/* For a table of samples. It borrows the columns. */
SampleBlock rows_as_block(const Rows *rows);
/* Empties the table into a chunk with this label and the rows' time range. */
Chunk *rows_encode(Rows *rows, ChunkLabel label);
/* Replaces the table's contents. `scratch` saves an allocation for each chunk. */
bool rows_decode(Rows *rows, const Chunk *chunk, GByteArray *scratch);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

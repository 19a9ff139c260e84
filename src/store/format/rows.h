/*
 * The column codec. Samples, rollups, losses and usage are all tables of integers whose first
 * column is a time. A table is stored column by column, which compresses far better than rows do.
 */
#pragma once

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
    /* Only in rollups. */
    COLUMN_SAMPLES = 11,
    COLUMN_SPREAD = 12,
    /* One for each label of the profile, in the order of its description. */
    COLUMN_FIRST_LABEL = 13,
    COLUMN_COUNT = COLUMN_FIRST_LABEL + PROFILE_MAX_LABELS,

    /* In losses. */
    COLUMN_LOST = 1,
    COLUMN_THROTTLED = 2,
};

/* All zeros is an empty table. A column takes memory only once it has a value other than zero. */
typedef struct {
    const uint64_t *columns[COLUMN_COUNT]; /* valid while the table has rows */
    uint64_t *storage[COLUMN_COUNT];
    uint32_t count;
    uint32_t capacity;
    GByteArray *payload; /* reused by rows_decode(), to save an allocation for each chunk */
} Rows;

void rows_clear(Rows *rows);
/* The table must hold fewer than MAX_CHUNK_ROWS. */
void rows_append(Rows *rows, const uint64_t values[static COLUMN_COUNT]);
/* False where the column is known to be all zeros. */
bool rows_have(const Rows *rows, uint32_t column);
/* The column, for changing it. */
uint64_t *rows_edit(Rows *rows, uint32_t column);

/* Empties the table into a chunk with this header and the rows' time range. */
Chunk *rows_encode(Rows *rows, ChunkInfo info);
/* Replaces the table's contents. False where the chunk is malformed. */
bool rows_decode(Rows *rows, const Chunk *chunk);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

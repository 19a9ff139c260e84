#include "rows.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/divisor.h"

enum {
    CODING_PLAIN = 0,
    CODING_DELTA = 1
};

/* Stands for every column that has no values. It is never written, so it takes no memory. */
static uint64_t zeros[MAX_CHUNK_ROWS];

void rows_clear(Rows *rows)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        g_free(rows->storage[column]);
    g_clear_pointer(&rows->payload, g_byte_array_unref);
    *rows = (Rows){0};
}

bool rows_have(const Rows *rows, uint32_t column)
{
    return rows->columns[column] != zeros;
}

/* Makes room for `count` rows. A table that is empty starts again with no column in use. */
static void reserve(Rows *rows, uint32_t count)
{
    for (size_t column = 0; rows->count == 0 && column < COLUMN_COUNT; column++)
        rows->columns[column] = zeros;
    if (count <= rows->capacity)
        return;
    rows->capacity = MAX(count, MIN(rows->capacity * 2, MAX_CHUNK_ROWS));
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        if (rows->storage[column] != NULL)
            rows->storage[column] = g_renew(uint64_t, rows->storage[column], rows->capacity);
        if (rows_have(rows, column))
            rows->columns[column] = rows->storage[column];
    }
}

uint64_t *rows_edit(Rows *rows, uint32_t column)
{
    if (rows->storage[column] == NULL)
        rows->storage[column] = g_new0(uint64_t, MAX(rows->capacity, 1));
    if (!rows_have(rows, column))
        rows->columns[column] = memset(rows->storage[column], 0, rows->count * sizeof(uint64_t));
    return rows->storage[column];
}

void rows_append(Rows *rows, const uint64_t values[static COLUMN_COUNT])
{
    reserve(rows, rows->count + 1);
    for (uint32_t column = 0; column < COLUMN_COUNT; column++)
        if (values[column] != 0 || rows_have(rows, column))
            rows_edit(rows, column)[rows->count] = values[column];
    rows->count++;
}

/* A value is base + step × code. A step of zero means that the column is constant. */
static void encode_column(GByteArray *out, uint32_t column, const uint64_t *values, uint32_t count,
                          bool delta)
{
    uint64_t base = UINT64_MAX;
    for (uint32_t i = 0; i < count; i++)
        base = MIN(base, values[i]);
    uint64_t step = 0;
    for (uint32_t i = 0; i < count && step != 1; i++)
        step = common_divisor(step, values[i] - base);
    if (base == 0 && step == 0)
        return;

    g_autoptr(GByteArray) codes = g_byte_array_sized_new(count * 2);
    uint64_t previous = 0;
    for (uint32_t i = 0; i < count && step != 0; i++) {
        const uint64_t code = (values[i] - base) / step;
        bytes_put_varint(codes, delta ? zigzag_encode(code - previous) : code);
        previous = code;
    }
    bytes_put_varint(out, column);
    bytes_put_varint(out, delta ? CODING_DELTA : CODING_PLAIN);
    bytes_put_varint(out, base);
    bytes_put_varint(out, step);
    bytes_put_sized(out, codes->data, codes->len);
}

Chunk *rows_encode(Rows *rows, ChunkInfo info)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_varint(out, rows->count);
    for (uint32_t column = 0; column < COLUMN_COUNT; column++)
        if (rows_have(rows, column))
            encode_column(out, column, rows->columns[column], rows->count,
                          column == COLUMN_TIME ||
                              (column == COLUMN_STACK && chunk_kind_is_rollup(info.kind)) ||
                              (column == COLUMN_TASK && info.kind == CHUNK_USAGE));
    for (uint32_t i = 0; i < rows->count; i++) {
        const uint64_t time_ns = rows->columns[COLUMN_TIME][i];
        info.range = range_union(
            info.range, (TimeRange){time_ns, time_ns + MAX(rows->columns[COLUMN_SPAN][i], 1)});
    }
    rows->count = 0;
    return chunk_encode_plain(info, out);
}

static bool decode_column(Cursor codes, uint64_t coding, uint64_t base, uint64_t step,
                          uint64_t *values, uint32_t count)
{
    if (step == 0) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = base;
    } else if (coding == CODING_DELTA) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = base += step * zigzag_decode(cursor_varint(&codes));
    } else if (coding == CODING_PLAIN) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = base + step * cursor_varint(&codes);
    }
    return !codes.failed && coding <= CODING_DELTA;
}

/* In a folder, the labels of a file's profile may have other indexes than those of the timeline. */
static uint64_t place_column(const Chunk *chunk, uint64_t column)
{
    const Placement *placement = chunk_placement(chunk);
    const ChunkInfo *info = chunk_info(chunk);
    if (placement == NULL || column < COLUMN_FIRST_LABEL || column >= COLUMN_COUNT ||
        info->kind == CHUNK_USAGE || info->profile >= WRITER_MAX_PROFILES)
        return column;
    return COLUMN_FIRST_LABEL +
           (uint64_t)placement->labels[info->profile][column - COLUMN_FIRST_LABEL];
}

static void place_times(Rows *rows, const Placement *placement)
{
    if (placement == NULL || placement->shift_ns == 0)
        return;
    uint64_t *times_ns = rows_edit(rows, COLUMN_TIME);
    for (uint32_t i = 0; i < rows->count; i++)
        times_ns[i] += (uint64_t)placement->shift_ns;
}

bool rows_decode(Rows *rows, const Chunk *chunk)
{
    rows->count = 0;
    reserve(rows, 0);
    if (rows->payload == NULL)
        rows->payload = g_byte_array_new();
    if (!chunk_decode(chunk, rows->payload))
        return false;
    Cursor cursor = cursor_over(rows->payload->data, rows->payload->len);
    const uint64_t count = cursor_varint(&cursor);
    if (count > MAX_CHUNK_ROWS)
        return chunk_refuse(chunk, LIMIT_ROWS);
    if (count == 0)
        return false;
    reserve(rows, (uint32_t)count);

    while (cursor_left(&cursor) > 0) {
        const uint64_t column = place_column(chunk, cursor_varint(&cursor));
        const uint64_t coding = cursor_varint(&cursor);
        const uint64_t base = cursor_varint(&cursor);
        const uint64_t step = cursor_varint(&cursor);
        const Cursor codes = cursor_slice(&cursor, cursor_varint(&cursor));
        if (column < COLUMN_COUNT &&
            (rows_have(rows, (uint32_t)column) ||
             !decode_column(codes, coding, base, step, rows_edit(rows, (uint32_t)column),
                            (uint32_t)count)))
            return false;
    }
    rows->count = cursor.failed ? 0 : (uint32_t)count;
    place_times(rows, chunk_placement(chunk));
    return !cursor.failed;
}

void chunk_count(const Chunk *chunk, uint64_t *samples, Losses *losses)
{
    const uint8_t kind = chunk_info(chunk)->kind;
    g_auto(Rows) rows = {0};
    if ((kind != CHUNK_SAMPLES && kind != CHUNK_LOSSES) || !rows_decode(&rows, chunk))
        return;
    if (kind == CHUNK_SAMPLES)
        *samples += rows.count;
    for (uint32_t i = 0; kind == CHUNK_LOSSES && i < rows.count; i++) {
        losses->lost += rows.columns[COLUMN_LOST][i];
        losses->throttled += rows.columns[COLUMN_THROTTLED][i];
    }
}

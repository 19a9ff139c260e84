#include "rows.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/divisor.h"
#include "drilltop/model/heap.h"

enum {
    CODING_PLAIN = 0,
    CODING_DELTA = 1
};

G_STATIC_ASSERT(COLUMN_COUNT <= ROWS_MAX_COLUMNS);

static uint32_t width(const Rows *rows)
{
    return rows->width != 0 ? rows->width : COLUMN_COUNT;
}

void rows_clear(Rows *rows)
{
    for (size_t column = 0; column < width(rows); column++)
        g_free(rows->columns[column]);
    *rows = (Rows){0};
}

static void reserve(Rows *rows, uint32_t count)
{
    if (count <= rows->capacity)
        return;
    rows->capacity = MAX(count, MIN(rows->capacity * 2, MAX_CHUNK_ROWS));
    for (size_t column = 0; column < width(rows); column++)
        rows->columns[column] = g_renew(uint64_t, rows->columns[column], rows->capacity);
}

void rows_append(Rows *rows, const uint64_t *values)
{
    reserve(rows, rows->count + 1);
    for (size_t column = 0; column < width(rows); column++)
        rows->columns[column][rows->count] = values[column];
    rows->count++;
}

static void replace_unknown_ids(Rows *rows, size_t column, uint64_t limit, uint64_t missing)
{
    uint64_t *ids = rows->columns[column];
    const uint32_t count = rows->count;
    for (uint32_t i = rows->zeros[column]; i < count; i++) {
        if (G_UNLIKELY(ids[i] >= limit))
            ids[i] = missing;
    }
}

void rows_fit(Rows *rows, const Dictionary *dictionary)
{
    replace_unknown_ids(rows, COLUMN_STACK, dictionary_stack_count(dictionary), STACK_MISSING);
    replace_unknown_ids(rows, COLUMN_OBJECT, dictionary_stack_count(dictionary), STACK_MISSING);
    replace_unknown_ids(rows, COLUMN_TASK, dictionary_task_count(dictionary), 0);
}

SampleBlock rows_as_block(const Rows *rows)
{
    uint64_t *const *columns = rows->columns;
    return (SampleBlock){
        .count = rows->count,
        .time_ns = columns[COLUMN_TIME],
        .weight = columns[COLUMN_WEIGHT],
        .stack = columns[COLUMN_STACK],
        .task = columns[COLUMN_TASK],
        .cpu = columns[COLUMN_CPU],
        .flags = columns[COLUMN_FLAGS],
        .span_ns = columns[COLUMN_SPAN],
        .address = columns[COLUMN_ADDRESS],
        .touch = columns[COLUMN_TOUCH],
        .latency_cycles = columns[COLUMN_LATENCY],
        .object = columns[COLUMN_OBJECT],
        .samples = columns[COLUMN_SAMPLES],
        .spread = columns[COLUMN_SPREAD],
    };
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

Chunk *rows_encode(Rows *rows, ChunkLabel label)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_varint(out, rows->count);
    for (uint32_t column = 0; column < width(rows); column++)
        encode_column(out, column, rows->columns[column], rows->count,
                      column == COLUMN_TIME ||
                          (column == COLUMN_STACK && chunk_kind_is_sums(label.kind)) ||
                          (column == COLUMN_TASK && label.kind == CHUNK_USAGE));
    for (uint32_t i = 0; i < rows->count; i++) {
        const uint64_t time_ns = rows->columns[COLUMN_TIME][i];
        label.range = range_union(
            label.range, (TimeRange){time_ns, time_ns + MAX(rows->columns[COLUMN_SPAN][i], 1)});
    }
    rows->count = 0;
    return chunk_encode(label, out);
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

static void place_cohorts(Rows *rows, uint64_t first_cohort)
{
    uint64_t *ids = rows->columns[COLUMN_ADDRESS];
    for (uint32_t i = 0; i < rows->count; i++) {
        if (ids[i] != 0 && (rows->columns[COLUMN_FLAGS][i] & HEAP_ROW_SUMMIT) == 0)
            ids[i] += first_cohort;
    }
}

static void place_rows(Rows *rows, const Chunk *chunk)
{
    const Placement *placement = chunk_placement(chunk);
    const ChunkLabel *label = chunk_label(chunk);
    if (placement == NULL)
        return;
    if (label->kind == CHUNK_SAMPLES && label->profile < WRITER_MAX_PROFILES &&
        placement->has_cohorts[label->profile])
        place_cohorts(rows, placement->first_cohort);
    const uint64_t shift_ns = (uint64_t)placement->shift_ns;
    if (shift_ns == 0)
        return;
    rows->zeros[COLUMN_TIME] = 0;
    for (uint32_t i = 0; i < rows->count; i++)
        rows->columns[COLUMN_TIME][i] += shift_ns;
}

bool rows_decode(Rows *rows, const Chunk *chunk, GByteArray *scratch)
{
    rows->count = 0;
    if (!chunk_decode(chunk, scratch))
        return false;
    Cursor cursor = cursor_over(scratch->data, scratch->len);
    const uint64_t count = cursor_varint(&cursor);
    if (count > MAX_CHUNK_ROWS)
        return chunk_refuse(chunk, LIMIT_ROWS);
    if (count == 0)
        return false;
    reserve(rows, (uint32_t)count);

    bool present[ROWS_MAX_COLUMNS] = {false};
    while (cursor_left(&cursor) > 0) {
        const uint64_t column = cursor_varint(&cursor);
        const uint64_t coding = cursor_varint(&cursor);
        const uint64_t base = cursor_varint(&cursor);
        const uint64_t step = cursor_varint(&cursor);
        const Cursor codes = cursor_slice(&cursor, cursor_varint(&cursor));
        if (column >= width(rows))
            continue;
        rows->zeros[column] = 0;
        if (present[column] ||
            !decode_column(codes, coding, base, step, rows->columns[column], (uint32_t)count))
            return false;
        present[column] = true;
    }
    for (size_t column = 0; column < width(rows); column++) {
        if (!present[column] && rows->zeros[column] < count) {
            memset(rows->columns[column], 0, count * sizeof(uint64_t));
            rows->zeros[column] = (uint32_t)count;
        }
    }
    rows->count = cursor.failed ? 0 : (uint32_t)count;
    place_rows(rows, chunk);
    return !cursor.failed;
}

void chunk_count(const Chunk *chunk, uint64_t *samples, Losses *losses)
{
    const uint8_t kind = chunk_label(chunk)->kind;
    g_auto(Rows) rows = {0};
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    if ((kind != CHUNK_SAMPLES && kind != CHUNK_LOSSES) || !rows_decode(&rows, chunk, scratch))
        return;
    if (kind == CHUNK_SAMPLES)
        *samples += rows.count;
    for (uint32_t i = 0; kind == CHUNK_LOSSES && i < rows.count; i++) {
        losses->lost += rows.columns[COLUMN_LOST][i];
        losses->throttled += rows.columns[COLUMN_THROTTLED][i];
    }
}

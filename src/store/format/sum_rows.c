#include "sum_rows.h"

#include <math.h>

/* Making a bundle holds one decoded chunk for each of its members. */
#define FULL_ROWS 16384

void sum_row_add(SumRow *row, const SumRow *more)
{
    const double had = (double)row->samples;
    const double added = (double)more->samples;
    const double step = (double)more->weight / added - (double)row->weight / had;
    row->scatter += more->scatter + step * step * had * added / (had + added);
    row->weight += more->weight;
    row->samples += more->samples;
}

SumRow sum_row_at(const Rows *rows, uint32_t index)
{
    uint64_t *const *columns = rows->columns;
    const double spread = (double)columns[COLUMN_SPREAD][index];
    return (SumRow){(uint32_t)columns[COLUMN_TASK][index],  (uint32_t)columns[COLUMN_STACK][index],
                    (uint32_t)columns[COLUMN_FLAGS][index], columns[COLUMN_WEIGHT][index],
                    columns[COLUMN_SAMPLES][index],         spread * spread};
}

static void flush(SumEncoder *encoder)
{
    if (encoder->rows.count > 0)
        g_ptr_array_add(encoder->chunks, rows_encode(&encoder->rows, encoder->label));
}

void sum_encoder_add(SumEncoder *encoder, const SumRow *row)
{
    const uint64_t values[SUM_COLUMN_COUNT] = {
        [COLUMN_TIME] = encoder->label.range.from_ns,
        [COLUMN_SPAN] = range_length_ns(encoder->label.range),
        [COLUMN_WEIGHT] = row->weight,
        [COLUMN_STACK] = row->stack,
        [COLUMN_TASK] = row->task,
        [COLUMN_FLAGS] = row->flags,
        [COLUMN_SAMPLES] = row->samples,
        [COLUMN_SPREAD] = (uint64_t)fmin(round(sqrt(row->scatter)), (double)INT64_MAX),
    };
    rows_append(&encoder->rows, values);
    if (encoder->rows.count == FULL_ROWS)
        flush(encoder);
}

void sum_encoder_finish(SumEncoder *encoder)
{
    flush(encoder);
    rows_clear(&encoder->rows);
}

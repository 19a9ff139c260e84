#include "rollup_rows.h"

#include <math.h>
#include <xxhash.h>

/* Making a merged rollup holds one decoded chunk for each of its members. */
#define FULL_ROWS 16384

uint32_t label_sets_intern(LabelSets *sets, const LabelSet *set)
{
    if (sets->sets == NULL)
        sets->sets = g_array_new(false, false, sizeof(LabelSet));
    const XXH128_hash_t hash = XXH3_128bits(set, sizeof *set);
    const uint32_t id = idmap_number(&sets->ids, hash.low64, (uint32_t)hash.high64);
    if (id > sets->sets->len)
        g_array_append_vals(sets->sets, set, 1);
    return id - 1;
}

void label_sets_clear(LabelSets *sets)
{
    idmap_clear(&sets->ids);
    g_clear_pointer(&sets->sets, g_array_unref);
}

void rollup_row_add(RollupRow *row, const RollupRow *more)
{
    const double had = (double)row->samples;
    const double added = (double)more->samples;
    const double step = (double)more->weight / added - (double)row->weight / had;
    row->variation += more->variation + step * step * had * added / (had + added);
    row->weight += more->weight;
    row->samples += more->samples;
}

RollupRow rollup_row_at(const Rows *rows, uint32_t index, LabelSets *sets)
{
    const uint64_t *const *columns = rows->columns;
    LabelSet set = {columns[COLUMN_FLAGS][index]};
    for (size_t i = 0; i < PROFILE_MAX_LABELS; i++)
        set.labels[i] = columns[COLUMN_FIRST_LABEL + i][index];
    const double spread = (double)columns[COLUMN_SPREAD][index];
    return (RollupRow){
        (uint32_t)columns[COLUMN_TASK][index], (uint32_t)columns[COLUMN_STACK][index],
        label_sets_intern(sets, &set),         columns[COLUMN_WEIGHT][index],
        columns[COLUMN_SAMPLES][index],        spread * spread};
}

static void flush(RollupEncoder *encoder)
{
    if (encoder->rows.count > 0)
        g_ptr_array_add(encoder->chunks,
                        chunk_compress(rows_encode(&encoder->rows, encoder->info)));
}

void rollup_encoder_add(RollupEncoder *encoder, const RollupRow *row)
{
    const LabelSet *set = &g_array_index(encoder->sets->sets, LabelSet, row->label_set);
    uint64_t values[COLUMN_COUNT] = {
        [COLUMN_TIME] = encoder->info.range.from_ns,
        [COLUMN_SPAN] = range_length_ns(encoder->info.range),
        [COLUMN_WEIGHT] = row->weight,
        [COLUMN_STACK] = row->stack,
        [COLUMN_TASK] = row->task,
        [COLUMN_FLAGS] = set->thinned,
        [COLUMN_SAMPLES] = row->samples,
        [COLUMN_SPREAD] = (uint64_t)fmin(round(sqrt(row->variation)), (double)INT64_MAX),
    };
    memcpy(&values[COLUMN_FIRST_LABEL], set->labels, sizeof set->labels);
    rows_append(&encoder->rows, values);
    if (encoder->rows.count == FULL_ROWS)
        flush(encoder);
}

void rollup_encoder_finish(RollupEncoder *encoder)
{
    flush(encoder);
    rows_clear(&encoder->rows);
}

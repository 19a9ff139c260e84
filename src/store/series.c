#include "series.h"

#include "codes.h"

#define BLOCK_ROWS 256
#define SERIES_COST_BYTES 512
#define BLOCK_COST_BYTES 160

typedef struct {
    double min;
    double max;
    double weighted; /* the sum of value × nanoseconds */
    double covered_ns;
} Sums;

#define SUMS_EMPTY ((Sums){INFINITY, -INFINITY, 0, 0})

/* One metric over the rows from number × BLOCK_ROWS. Rows count from the start of the run. */
typedef struct {
    uint64_t number;
    Sums sums;
    int64_t last;
    uint16_t rows;
    uint16_t values;
    GByteArray *codes; /* NULL where the block is full of `last` */
} Block;

typedef struct {
    Metric metric; /* its name is NULL until it is described */
    GArray *blocks;
} Series;

struct SeriesSet {
    GArray *intervals;
    uint64_t first_row; /* of intervals[0]; a multiple of BLOCK_ROWS */
    GHashTable *all;    /* owns every Series */
    GHashTable *by_id;
    GHashTable *by_name;
    GPtrArray *described; /* in order of appearance */
    uint64_t block_bytes;
};

static void clear_block(gpointer block)
{
    g_clear_pointer(&((Block *)block)->codes, g_byte_array_unref);
}

static uint64_t block_memory_bytes(const Block *block)
{
    return BLOCK_COST_BYTES + (block->codes != NULL ? block->codes->len : 0);
}

static void free_series(gpointer user)
{
    Series *series = user;
    g_free((char *)series->metric.name);
    g_free((char *)series->metric.title);
    g_free((char *)series->metric.profile);
    g_array_unref(series->blocks);
    g_free(series);
}

SeriesSet *series_new(void)
{
    SeriesSet *set = g_new0(SeriesSet, 1);
    set->intervals = g_array_new(FALSE, FALSE, sizeof(TimeRange));
    set->all = g_hash_table_new_full(NULL, NULL, free_series, NULL);
    set->by_id = g_hash_table_new(NULL, NULL);
    set->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    set->described = g_ptr_array_new();
    return set;
}

void series_free(SeriesSet *set)
{
    g_array_unref(set->intervals);
    g_hash_table_unref(set->by_id);
    g_hash_table_unref(set->by_name);
    g_hash_table_unref(set->all);
    g_ptr_array_unref(set->described);
    g_free(set);
}

/* NULL past the limit. */
static Series *series_for_id(SeriesSet *set, uint32_t id)
{
    Series *series = g_hash_table_lookup(set->by_id, GUINT_TO_POINTER(id));
    if (series != NULL || g_hash_table_size(set->by_id) >= MAX_TABLE_ENTRIES)
        return series;
    series = g_new0(Series, 1);
    series->blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    g_array_set_clear_func(series->blocks, clear_block);
    g_hash_table_add(set->all, series);
    g_hash_table_insert(set->by_id, GUINT_TO_POINTER(id), series);
    return series;
}

void series_describe(SeriesSet *set, uint32_t id, const Metric *metric)
{
    Series *namesake = g_hash_table_lookup(set->by_name, metric->name);
    if (namesake != NULL) {
        g_hash_table_insert(set->by_id, GUINT_TO_POINTER(id), namesake);
        return;
    }
    Series *series = series_for_id(set, id);
    if (series == NULL || series->metric.name != NULL)
        return;
    series->metric = *metric;
    series->metric.name = g_strdup(metric->name);
    series->metric.title = g_strdup(metric->title);
    series->metric.profile = g_strdup(metric->profile);
    g_hash_table_insert(set->by_name, (gpointer)series->metric.name, series);
    g_ptr_array_add(set->described, series);
}

static GByteArray *exact_copy(const GByteArray *bytes)
{
    return g_byte_array_new_take(g_memdup2(bytes->data, bytes->len), bytes->len);
}

SeriesSet *series_copy(const SeriesSet *set)
{
    SeriesSet *copy = series_new();
    g_array_append_vals(copy->intervals, set->intervals->data, set->intervals->len);
    copy->first_row = set->first_row;
    copy->block_bytes = set->block_bytes;
    for (guint i = 0; i < set->described->len; i++) {
        const Series *series = g_ptr_array_index(set->described, i);
        series_describe(copy, i, &series->metric);
        GArray *blocks = series_for_id(copy, i)->blocks;
        for (guint j = 0; j < series->blocks->len; j++) {
            Block block = g_array_index(series->blocks, Block, j);
            block.codes = block.codes != NULL ? exact_copy(block.codes) : NULL;
            g_array_append_val(blocks, block);
        }
    }
    return copy;
}

static void sums_add(Sums *sums, Sums more)
{
    sums->min = MIN(sums->min, more.min);
    sums->max = MAX(sums->max, more.max);
    sums->weighted += more.weighted;
    sums->covered_ns += more.covered_ns;
}

static Sums sums_of(double value, uint64_t length_ns)
{
    return (Sums){value, value, value * (double)length_ns, (double)length_ns};
}

static void seal(SeriesSet *set, Block *block)
{
    g_autoptr(GByteArray) codes = block->codes;
    const bool constant = block->values == BLOCK_ROWS && block->sums.min == block->sums.max;
    block->codes = constant ? NULL : exact_copy(codes);
    set->block_bytes -= constant ? codes->len : 0;
}

static void append_value(SeriesSet *set, Series *series, uint64_t row, int64_t value)
{
    GArray *blocks = series->blocks;
    Block *block = blocks->len > 0 ? &g_array_index(blocks, Block, blocks->len - 1) : NULL;
    if (block != NULL && row < block->number * BLOCK_ROWS + block->rows)
        return;
    if (block == NULL || block->number != row / BLOCK_ROWS) {
        if (block != NULL)
            seal(set, block);
        const Block fresh = {row / BLOCK_ROWS, SUMS_EMPTY, 0, 0, 0, g_byte_array_new()};
        g_array_append_val(blocks, fresh);
        block = &g_array_index(blocks, Block, blocks->len - 1);
        set->block_bytes += BLOCK_COST_BYTES;
    }
    const guint size_before = block->codes->len;
    codes_put_gaps(block->codes, (uint32_t)(row % BLOCK_ROWS) - block->rows);
    codes_put(block->codes, &block->last, value);
    set->block_bytes += block->codes->len - size_before;
    block->rows = (uint16_t)(row % BLOCK_ROWS + 1);
    block->values++;
    const TimeRange interval = series_interval(set, row - set->first_row);
    sums_add(&block->sums, sums_of((double)value, range_length_ns(interval)));
}

/* Returns how many it added; 0 where they do not fit the chunk's range. */
static guint add_intervals(SeriesSet *set, Cursor cursor, TimeRange range)
{
    GArray *intervals = set->intervals;
    const guint before = intervals->len;
    if (before > 0 && range.from_ns < series_interval(set, before - 1).to_ns)
        return 0;
    for (uint64_t time_ns = range.from_ns; cursor_left(&cursor) > 0;) {
        const uint64_t pause_ns = cursor_varint(&cursor);
        const uint64_t length_ns = cursor_varint(&cursor);
        const uint64_t left_ns = range.to_ns - time_ns;
        if (length_ns == 0 || length_ns > left_ns || pause_ns > left_ns - length_ns ||
            intervals->len - before == MAX_CHUNK_ROWS) {
            g_array_set_size(intervals, before);
            return 0;
        }
        const TimeRange interval = {time_ns + pause_ns, time_ns + pause_ns + length_ns};
        g_array_append_val(intervals, interval);
        time_ns = interval.to_ns;
    }
    return intervals->len - before;
}

bool series_add_chunk(SeriesSet *set, const Chunk *chunk)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!chunk_decode(chunk, bytes))
        return false;
    Cursor cursor = cursor_over(bytes->data, bytes->len);
    const uint64_t first = set->first_row + set->intervals->len;
    const Cursor intervals = cursor_slice(&cursor, cursor_varint(&cursor));
    const guint rows = add_intervals(set, intervals, chunk_label(chunk)->range);

    const Placement *placement = chunk_placement(chunk);
    for (uint32_t id = placement != NULL ? placement->first_metric : 0;
         rows > 0 && cursor_left(&cursor) > 0; id++) {
        id += (uint32_t)cursor_varint(&cursor);
        Series *series = series_for_id(set, id);
        if (series == NULL)
            return false;
        int64_t value = 0;
        for (guint row = 0; row < rows; row++) {
            if (codes_next(&cursor, &value))
                append_value(set, series, first + row, value);
        }
    }
    return rows > 0 && !cursor.failed;
}

/* The index of the first block with this number or a later one. */
static guint find_block(const GArray *blocks, uint64_t number)
{
    guint low = 0;
    for (guint high = blocks->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (g_array_index(blocks, Block, middle).number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gboolean holds_empty_series(gpointer key G_GNUC_UNUSED, gpointer series, gpointer emptied)
{
    return g_hash_table_contains(emptied, series);
}

void series_drop_before(SeriesSet *set, uint64_t time_ns)
{
    const guint rows = (guint)(series_interval_at(set, time_ns) / BLOCK_ROWS * BLOCK_ROWS);
    if (rows == 0)
        return;
    g_array_remove_range(set->intervals, 0, rows);
    set->first_row += rows;

    g_autoptr(GHashTable) emptied = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, set->all);
    for (gpointer series; g_hash_table_iter_next(&iterator, &series, NULL);) {
        GArray *blocks = ((Series *)series)->blocks;
        const guint old = find_block(blocks, set->first_row / BLOCK_ROWS);
        for (guint i = 0; i < old; i++)
            set->block_bytes -= block_memory_bytes(&g_array_index(blocks, Block, i));
        if (old == blocks->len && old > 0)
            g_hash_table_add(emptied, series);
        else if (old > 0)
            g_array_remove_range(blocks, 0, old);
    }

    guint kept = 0;
    for (guint i = 0; i < set->described->len; i++) {
        if (!g_hash_table_contains(emptied, set->described->pdata[i]))
            set->described->pdata[kept++] = set->described->pdata[i];
    }
    g_ptr_array_set_size(set->described, (gint)kept);
    g_hash_table_foreach_remove(set->by_id, holds_empty_series, emptied);
    g_hash_table_foreach_remove(set->by_name, holds_empty_series, emptied);
    g_hash_table_foreach_remove(set->all, holds_empty_series, emptied);
}

uint64_t series_memory_bytes(const SeriesSet *set)
{
    return set->block_bytes + set->intervals->len * sizeof(TimeRange) +
           (uint64_t)g_hash_table_size(set->all) * SERIES_COST_BYTES;
}

const Metric *series_metric(const SeriesSet *set, uint32_t index)
{
    if (index >= set->described->len)
        return NULL;
    return &((const Series *)g_ptr_array_index(set->described, index))->metric;
}

const Metric *series_find_metric(const SeriesSet *set, const char *name)
{
    const Series *series = g_hash_table_lookup(set->by_name, name);
    return series != NULL ? &series->metric : NULL;
}

size_t series_interval_count(const SeriesSet *set)
{
    return set->intervals->len;
}

TimeRange series_interval(const SeriesSet *set, size_t index)
{
    return g_array_index(set->intervals, TimeRange, index);
}

size_t series_interval_at(const SeriesSet *set, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = set->intervals->len; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (series_interval(set, middle).to_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Reads one series forwards, keeping the block that it last had to decode. */
typedef struct {
    const SeriesSet *set;
    const Series *series; /* may be NULL */
    uint64_t number;
    const Block *block; /* NULL where the series has none of that number */
    bool decoded;
    double values[BLOCK_ROWS];
} Walker;

static const Block *walker_block(Walker *walker, size_t index)
{
    const uint64_t number = (walker->set->first_row + index) / BLOCK_ROWS;
    if (walker->series != NULL && number != walker->number) {
        const GArray *blocks = walker->series->blocks;
        const guint at = find_block(blocks, number);
        const bool found = at < blocks->len && g_array_index(blocks, Block, at).number == number;
        walker->block = found ? &g_array_index(blocks, Block, at) : NULL;
        walker->number = number;
        walker->decoded = false;
    }
    return walker->block;
}

/* Still scaled by the metric's decimals. */
static double walker_value(Walker *walker, size_t index)
{
    const Block *block = walker_block(walker, index);
    if (block == NULL || index % BLOCK_ROWS >= block->rows)
        return NAN;
    if (block->codes == NULL)
        return (double)block->last;
    if (!walker->decoded) {
        Cursor codes = cursor_over(block->codes->data, block->codes->len);
        int64_t value = 0;
        for (size_t row = 0; row < block->rows; row++)
            walker->values[row] = codes_next(&codes, &value) ? (double)value : NAN;
        walker->decoded = true;
    }
    return walker->values[index % BLOCK_ROWS];
}

/* Returns what the walker's values have to be divided by. */
static double walker_start(Walker *walker, const SeriesSet *set, const char *metric)
{
    *walker =
        (Walker){set, g_hash_table_lookup(set->by_name, metric), UINT64_MAX, NULL, false, {0}};
    return codes_scale(walker->series != NULL ? walker->series->metric.decimals : 0);
}

void series_values(const SeriesSet *set, const char *metric, size_t first, size_t count,
                   double *values)
{
    Walker walker;
    const double scale = walker_start(&walker, set, metric);
    for (size_t i = 0; i < count; i++)
        values[i] = walker_value(&walker, first + i) / scale;
}

static Sums sum_bucket(Walker *walker, TimeRange bucket)
{
    const SeriesSet *set = walker->set;
    Sums sums = SUMS_EMPTY;
    for (size_t index = series_interval_at(set, bucket.from_ns); index < set->intervals->len;) {
        const TimeRange interval = series_interval(set, index);
        if (!range_overlaps(interval, bucket))
            break;
        if (index % BLOCK_ROWS == 0 && index + BLOCK_ROWS <= set->intervals->len &&
            interval.from_ns >= bucket.from_ns &&
            series_interval(set, index + BLOCK_ROWS - 1).to_ns <= bucket.to_ns) {
            const Block *block = walker_block(walker, index);
            sums_add(&sums, block != NULL ? block->sums : SUMS_EMPTY);
            index += BLOCK_ROWS;
            continue;
        }
        const double value = walker_value(walker, index++);
        if (!isnan(value))
            sums_add(&sums, sums_of(value, range_length_ns(range_intersect(interval, bucket))));
    }
    return sums;
}

void series_summarize(const SeriesSet *set, const char *metric, const uint64_t *edges_ns,
                      size_t count, Summary *summaries)
{
    Walker walker;
    const double scale = walker_start(&walker, set, metric);
    for (size_t i = 0; i < count; i++) {
        const Sums sums = sum_bucket(&walker, (TimeRange){edges_ns[i], edges_ns[i + 1]});
        summaries[i] = sums.covered_ns > 0 ? (Summary){sums.min / scale, sums.max / scale,
                                                       sums.weighted / sums.covered_ns / scale}
                                           : (Summary){NAN, NAN, NAN};
    }
}

#include "readings.h"

#include "metric_codec.h"

#define FULL_ROWS 1024
#define FULL_CELLS (UINT32_C(1) << 19)
#define DESCRIPTORS_PER_CHUNK 256
/* A metric keeps its id through so many intervals without a reading, in case it comes back. */
#define GRACE_INTERVALS 16

typedef struct {
    uint32_t id;
    char *name;
    json_t *descriptor;
    double scale;
    bool sent;
    uint64_t last_interval; /* the number of the latest one that had a reading of it */
    GByteArray *codes;
    uint32_t rows; /* that `codes` covers */
    int64_t last;
} MetricColumn;

struct ReadingEncoder {
    GPtrArray *columns; /* by rising id */
    GHashTable *by_name;
    uint32_t next_id;
    uint64_t interval_count;
    ReadingCounts counts;
    GByteArray *intervals;
    uint32_t rows;
    TimeRange range;
};

static void free_column(gpointer user)
{
    MetricColumn *column = user;
    g_free(column->name);
    json_decref(column->descriptor);
    g_byte_array_unref(column->codes);
    g_free(column);
}

ReadingEncoder *readings_new(void)
{
    ReadingEncoder *encoder = g_new0(ReadingEncoder, 1);
    encoder->columns = g_ptr_array_new();
    encoder->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_column);
    encoder->intervals = g_byte_array_new();
    return encoder;
}

void readings_free(ReadingEncoder *encoder)
{
    g_ptr_array_unref(encoder->columns);
    g_hash_table_unref(encoder->by_name);
    g_byte_array_unref(encoder->intervals);
    g_free(encoder);
}

/* NULL where the reading is not to be kept. */
static MetricColumn *find_column(ReadingEncoder *encoder, const Reading *reading)
{
    const Metric *metric = reading->metric;
    MetricColumn *column = g_hash_table_lookup(encoder->by_name, metric->name);
    /* A device that is seen only once never has a rate, and would leave an empty metric behind. */
    if (column != NULL || (isnan(reading->value) && encoder->interval_count > 1))
        return column;
    if (encoder->columns->len >= MAX_METRICS) {
        encoder->counts.refused++;
        return NULL;
    }
    encoder->counts.added++;
    column = g_new0(MetricColumn, 1);
    column->id = encoder->next_id++;
    column->name = g_strdup(metric->name);
    column->descriptor = meta_encode_metric(column->id, metric);
    column->scale = codes_scale(metric->decimals);
    column->codes = g_byte_array_new();
    g_ptr_array_add(encoder->columns, column);
    g_hash_table_insert(encoder->by_name, column->name, column);
    return column;
}

bool readings_add(ReadingEncoder *encoder, TimeRange interval, const Reading *readings,
                  size_t count)
{
    if (range_length_ns(interval) == 0 || interval.from_ns < encoder->range.to_ns)
        return true;
    if (encoder->rows == 0)
        encoder->range = (TimeRange){interval.from_ns, interval.from_ns};
    bytes_put_varint(encoder->intervals, interval.from_ns - encoder->range.to_ns);
    bytes_put_varint(encoder->intervals, range_length_ns(interval));
    encoder->range.to_ns = interval.to_ns;
    encoder->interval_count++;

    for (size_t i = 0; i < count; i++) {
        MetricColumn *column = find_column(encoder, &readings[i]);
        if (column == NULL)
            continue;
        column->last_interval = encoder->interval_count;
        const double scaled = round(readings[i].value * column->scale);
        if (!(fabs(scaled) < (double)CODES_MAX_VALUE) || column->rows > encoder->rows)
            continue;
        codes_put_gaps(column->codes, encoder->rows - column->rows);
        codes_put(column->codes, &column->last, (int64_t)scaled);
        column->rows = encoder->rows + 1;
    }
    encoder->rows++;
    return encoder->rows < FULL_ROWS && encoder->rows * encoder->columns->len < FULL_CELLS;
}

ReadingCounts readings_take_counts(ReadingEncoder *encoder)
{
    const ReadingCounts counts = encoder->counts;
    encoder->counts = (ReadingCounts){0};
    return counts;
}

/* No column may hold values that have yet to go into a chunk. */
static void forget_absent(ReadingEncoder *encoder, uint64_t grace_intervals)
{
    guint kept = 0;
    for (guint i = 0; i < encoder->columns->len; i++) {
        MetricColumn *column = g_ptr_array_index(encoder->columns, i);
        if (encoder->interval_count - column->last_interval <= grace_intervals)
            encoder->columns->pdata[kept++] = column;
        else
            g_hash_table_remove(encoder->by_name, column->name);
    }
    g_ptr_array_set_size(encoder->columns, (gint)kept);
}

Chunk *readings_take_chunk(ReadingEncoder *encoder, uint32_t segment)
{
    if (encoder->rows == 0)
        return NULL;
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_sized(out, encoder->intervals->data, encoder->intervals->len);
    uint32_t next_id = 0;
    for (guint i = 0; i < encoder->columns->len; i++) {
        MetricColumn *column = g_ptr_array_index(encoder->columns, i);
        if (column->rows == 0)
            continue;
        bytes_put_varint(out, column->id - next_id);
        next_id = column->id + 1;
        g_byte_array_append(out, column->codes->data, column->codes->len);
        codes_put_gaps(out, encoder->rows - column->rows);
        g_byte_array_set_size(column->codes, 0);
        column->rows = 0;
        column->last = 0;
    }
    g_byte_array_set_size(encoder->intervals, 0);
    encoder->rows = 0;
    forget_absent(encoder, encoder->columns->len < MAX_METRICS / 2 ? GRACE_INTERVALS : 0);
    return chunk_encode_plain((ChunkInfo){CHUNK_METRICS, 0, segment, encoder->range}, out);
}

json_t *readings_take_descriptors(ReadingEncoder *encoder)
{
    json_t *list = json_array();
    for (guint i = 0; i < encoder->columns->len; i++) {
        MetricColumn *column = g_ptr_array_index(encoder->columns, i);
        if (!column->sent && json_array_size(list) < DESCRIPTORS_PER_CHUNK) {
            json_array_append(list, column->descriptor);
            column->sent = true;
        }
    }
    return list;
}

void readings_resend_descriptors(ReadingEncoder *encoder)
{
    forget_absent(encoder, 0);
    for (guint i = 0; i < encoder->columns->len; i++)
        ((MetricColumn *)g_ptr_array_index(encoder->columns, i))->sent = false;
}

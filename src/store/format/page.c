#include "page.h"

#include "drilltop/base/idmap.h"
#include "drilltop/base/search.h"
#include "metric_codec.h"

#define COLUMN_COST_BYTES 128
/* A page is full once later chunks have added this many columns to those of its first. */
#define MAX_LATER_COLUMNS 4096

typedef struct {
    uint32_t key;
    uint32_t rows;
    uint32_t values;
    int64_t last;
    MetricStats stats;
    GByteArray *codes; /* NULL where every row has the value `last` */
} PageColumn;

struct MetricPage {
    GArray *intervals;
    GArray *columns; /* by rising key */
    guint first_column_count;
    uint64_t code_bytes;
};

static void clear_column(gpointer column)
{
    g_clear_pointer(&((PageColumn *)column)->codes, g_byte_array_unref);
}

MetricPage *page_new(void)
{
    MetricPage *page = g_new0(MetricPage, 1);
    page->intervals = g_array_new(FALSE, FALSE, sizeof(TimeRange));
    page->columns = g_array_new(FALSE, FALSE, sizeof(PageColumn));
    g_array_set_clear_func(page->columns, clear_column);
    return page;
}

static GByteArray *exact_copy(const GByteArray *bytes)
{
    return g_byte_array_new_take(g_memdup2(bytes->data, bytes->len), bytes->len);
}

MetricPage *page_copy(const MetricPage *page)
{
    MetricPage *copy = page_new();
    g_array_append_vals(copy->intervals, page->intervals->data, page->intervals->len);
    copy->code_bytes = page->code_bytes;
    copy->first_column_count = page->first_column_count;
    for (guint i = 0; i < page->columns->len; i++) {
        PageColumn column = g_array_index(page->columns, PageColumn, i);
        column.codes = column.codes != NULL ? exact_copy(column.codes) : NULL;
        g_array_append_val(copy->columns, column);
    }
    return copy;
}

void page_free(MetricPage *page)
{
    g_array_unref(page->intervals);
    g_array_unref(page->columns);
    g_free(page);
}

/* Returns how many it added; 0 where they do not fit the chunk's range. */
static guint add_intervals(GArray *intervals, Cursor cursor, const Chunk *chunk)
{
    const TimeRange range = chunk_info(chunk)->range;
    const guint before = intervals->len;
    if (before > 0 && range.from_ns < g_array_index(intervals, TimeRange, before - 1).to_ns)
        return 0;
    for (uint64_t time_ns = range.from_ns; cursor_left(&cursor) > 0;) {
        const uint64_t pause_ns = cursor_varint(&cursor);
        const uint64_t length_ns = cursor_varint(&cursor);
        const uint64_t left_ns = range.to_ns - time_ns;
        const bool fits =
            intervals->len - before < MAX_CHUNK_ROWS || chunk_refuse(chunk, LIMIT_ROWS);
        if (!fits || length_ns == 0 || length_ns > left_ns || pause_ns > left_ns - length_ns) {
            g_array_set_size(intervals, before);
            return 0;
        }
        const TimeRange interval = {time_ns + pause_ns, time_ns + pause_ns + length_ns};
        g_array_append_val(intervals, interval);
        time_ns = interval.to_ns;
    }
    return intervals->len - before;
}

/* Among the first `count`, which are in order. */
static PageColumn *find_column(const MetricPage *page, guint count, uint32_t key)
{
    PageColumn *columns = (PageColumn *)page->columns->data;
    const guint at = SEARCH_FIRST(i, 0, count, columns[i].key >= key);
    return at < count && columns[at].key == key ? &columns[at] : NULL;
}

/*
 * The columns that a chunk adds wait behind the others, in `added`, and are sorted in once:
 * putting each in its place would take quadratic time. NULL where the page is full.
 */
static PageColumn *claim_column(MetricPage *page, uint32_t key, guint likely, IdMap *added)
{
    GArray *columns = page->columns;
    /* A chunk mostly has the columns of the one before, in their order. */
    if (likely < columns->len && g_array_index(columns, PageColumn, likely).key == key)
        return &g_array_index(columns, PageColumn, likely);
    PageColumn *known = find_column(page, columns->len - added->count, key);
    if (known != NULL)
        return known;
    uint32_t number = idmap_find(added, key, 0);
    if (number == 0) {
        if (columns->len == PAGE_MAX_COLUMNS)
            return NULL;
        const PageColumn fresh = {key, .stats = STATS_EMPTY,
                                  .codes = g_byte_array_sized_new(PAGE_ROWS)};
        number = idmap_intern(added, key, 0, g_array_append_vals(columns, &fresh, 1)->len);
    }
    return &g_array_index(columns, PageColumn, number - 1);
}

static int compare_keys(const void *left, const void *right)
{
    const PageColumn *a = left;
    const PageColumn *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Codes are differences, so only the chunk's first value is coded anew. The rest are copied. */
static void add_values(MetricPage *page, PageColumn *column, Cursor *codes, guint first_row)
{
    const guint size_before = column->codes->len;
    /* If a chunk has two ids of one metric, the second fills only the rows after the first's. */
    const guint taken_rows = column->rows;
    const TimeRange *intervals = &g_array_index(page->intervals, TimeRange, 0);
    const guint row_count = page->intervals->len;
    /* Copies, which can stay in registers. */
    Cursor source = *codes;
    PageColumn grown = *column;
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    uint64_t covered_ns = 0;
    Cursor rest = {0};
    int64_t value = 0;
    for (guint row = first_row; row < row_count; row++) {
        if (!codes_next(&source, &value) || row < taken_rows)
            continue;
        if (rest.at == NULL) {
            codes_put_gaps(column->codes, row - taken_rows);
            codes_put(column->codes, &column->last, value);
            rest = source;
        }
        rest.end = source.at;
        grown.last = value;
        grown.rows = row + 1;
        grown.values++;
        const uint64_t length_ns = intervals[row].to_ns - intervals[row].from_ns;
        min = MIN(min, value);
        max = MAX(max, value);
        covered_ns += length_ns;
        grown.stats.weighted += (double)value * (double)(int64_t)length_ns;
    }
    if (covered_ns > 0)
        stats_add(&grown.stats, (MetricStats){(double)min, (double)max, 0, (double)covered_ns});
    *codes = source;
    *column = grown;
    if (rest.at != NULL)
        g_byte_array_append(column->codes, rest.at, (guint)cursor_left(&rest));
    page->code_bytes += column->codes->len - size_before;
}

bool page_add_chunk(MetricPage *page, const Chunk *chunk, PageKeyFunc key_of, void *user)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!chunk_decode(chunk, bytes))
        return false;
    Cursor cursor = cursor_over(bytes->data, bytes->len);
    const guint first_row = page->intervals->len;
    const Cursor intervals = cursor_slice(&cursor, cursor_varint(&cursor));
    if (add_intervals(page->intervals, intervals, chunk) == 0)
        return false;

    const Placement *placement = chunk_placement(chunk);
    g_auto(IdMap) added = {0};
    guint place = 0;
    for (uint32_t id = placement != NULL ? placement->first_metric : 0; cursor_left(&cursor) > 0;
         id++) {
        id += (uint32_t)cursor_varint(&cursor);
        const uint32_t key = key_of(id, user);
        if (key == PAGE_NO_KEY) {
            for (guint row = first_row; row < page->intervals->len; row++)
                cursor_varint(&cursor);
            continue;
        }
        PageColumn *column = place < MAX_METRICS ? claim_column(page, key, place++, &added) : NULL;
        if (column != NULL) {
            add_values(page, column, &cursor, first_row);
        } else {
            chunk_refuse(chunk, LIMIT_METRICS);
            cursor_fail(&cursor);
        }
    }
    if (added.count > 0)
        g_array_sort(page->columns, compare_keys);
    if (first_row == 0)
        page->first_column_count = page->columns->len;
    return !cursor.failed;
}

bool page_is_full(const MetricPage *page)
{
    return page->intervals->len >= PAGE_ROWS ||
           page->columns->len > MIN(page->first_column_count + MAX_LATER_COLUMNS, MAX_METRICS);
}

Chunk *page_encode(const MetricPage *page)
{
    g_autoptr(GByteArray) intervals = g_byte_array_new();
    uint64_t time_ns = page_range(page).from_ns;
    for (guint i = 0; i < page->intervals->len; i++) {
        const TimeRange interval = g_array_index(page->intervals, TimeRange, i);
        bytes_put_varint(intervals, interval.from_ns - time_ns);
        bytes_put_varint(intervals, range_length_ns(interval));
        time_ns = interval.to_ns;
    }
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_sized(out, intervals->data, intervals->len);
    uint32_t next_key = 0;
    for (guint i = 0; i < page->columns->len; i++) {
        const PageColumn *column = &g_array_index(page->columns, PageColumn, i);
        bytes_put_varint(out, column->key - next_key);
        next_key = column->key + 1;
        g_byte_array_append(out, column->codes->data, column->codes->len);
        codes_put_gaps(out, page->intervals->len - column->rows);
    }
    return chunk_encode((ChunkInfo){.kind = CHUNK_PAGE, .range = page_range(page)}, out);
}

void page_close(MetricPage *page)
{
    for (guint i = 0; i < page->columns->len; i++) {
        PageColumn *column = &g_array_index(page->columns, PageColumn, i);
        g_autoptr(GByteArray) codes = column->codes;
        const bool constant =
            column->values == page->intervals->len && column->stats.min == column->stats.max;
        column->codes = constant ? NULL : exact_copy(codes);
        page->code_bytes -= constant ? codes->len : 0;
    }
}

GArray *page_intervals(const MetricPage *page)
{
    return page->intervals;
}

TimeRange page_range(const MetricPage *page)
{
    const GArray *intervals = page->intervals;
    if (intervals->len == 0)
        return (TimeRange){0};
    return (TimeRange){g_array_index(intervals, TimeRange, 0).from_ns,
                       g_array_index(intervals, TimeRange, intervals->len - 1).to_ns};
}

uint64_t page_memory_bytes(const MetricPage *page)
{
    return page->code_bytes + page->intervals->len * sizeof(TimeRange) +
           (uint64_t)page->columns->len * COLUMN_COST_BYTES;
}

MetricStats page_stats(const MetricPage *page, uint32_t key)
{
    const PageColumn *column = find_column(page, page->columns->len, key);
    return column != NULL ? column->stats : STATS_EMPTY;
}

void page_values(const MetricPage *page, uint32_t key, double *values)
{
    const PageColumn *column = find_column(page, page->columns->len, key);
    const guint rows = column != NULL ? column->rows : 0;
    if (rows > 0 && column->codes == NULL) {
        for (guint row = 0; row < rows; row++)
            values[row] = (double)column->last;
    } else if (rows > 0) {
        Cursor codes = cursor_over(column->codes->data, column->codes->len);
        int64_t value = 0;
        for (guint row = 0; row < rows; row++)
            values[row] = codes_next(&codes, &value) ? (double)value : NAN;
    }
    for (guint row = rows; row < page->intervals->len; row++)
        values[row] = NAN;
}

uint32_t page_column_count(const MetricPage *page)
{
    return page->columns->len;
}

uint32_t page_column(const MetricPage *page, uint32_t index, MetricStats *stats)
{
    *stats = g_array_index(page->columns, PageColumn, index).stats;
    return g_array_index(page->columns, PageColumn, index).key;
}

#include "page_summary.h"

#include <stdlib.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"

/* A mean is kept to this fraction of the metric's last decimal place. */
#define MEAN_STEPS 1024

static uint64_t whole(double value)
{
    return (uint64_t)(int64_t)CLAMP(round(value), -0x1p62, 0x1p62);
}

GBytes *summary_encode(const MetricPage *page)
{
    GByteArray *out = g_byte_array_new();
    uint32_t next_key = 0;
    uint64_t last_covered_ns = 0;
    for (uint32_t i = 0; i < page_column_count(page); i++) {
        MetricStats stats;
        const uint32_t key = page_column(page, i, &stats);
        if (stats.covered_ns == 0)
            continue;
        bytes_put_varint(out, key - next_key);
        next_key = key + 1;
        bytes_put_varint(out, zigzag_encode(whole(stats.covered_ns) - last_covered_ns));
        last_covered_ns = whole(stats.covered_ns);
        bytes_put_varint(out, zigzag_encode(whole(stats.min)));
        bytes_put_varint(out, whole(stats.max - stats.min));
        if (stats.max > stats.min)
            bytes_put_varint(
                out, whole(fmax(stats.weighted / stats.covered_ns - stats.min, 0) * MEAN_STEPS));
    }
    return g_byte_array_free_to_bytes(out);
}

typedef struct {
    uint32_t key;
    MetricStats stats;
} SummaryEntry;

struct PageSummary {
    size_t count;
    SummaryEntry entries[]; /* by rising key */
};

static int compare_entries(const void *left, const void *right)
{
    const uint32_t a = ((const SummaryEntry *)left)->key;
    const uint32_t b = ((const SummaryEntry *)right)->key;
    return (a > b) - (a < b);
}

typedef struct {
    const PageSummarySource *source;
    Cursor cursor;
    uint32_t count;
    uint32_t next_id;
    uint64_t covered_ns;
} SummaryDecoder;

static SummaryDecoder decoder_start(const PageSummarySource *source)
{
    return (SummaryDecoder){
        source, cursor_over(g_bytes_get_data(source->bytes, NULL), g_bytes_get_size(source->bytes)),
        .next_id = source->first_id};
}

static bool next_entry(SummaryDecoder *in, SummaryEntry *entry)
{
    if (cursor_left(&in->cursor) == 0 || in->count++ == PAGE_MAX_COLUMNS)
        return false;
    const uint32_t id = in->next_id + (uint32_t)cursor_varint(&in->cursor);
    in->next_id = id + 1;
    in->covered_ns += zigzag_decode(cursor_varint(&in->cursor));
    const double covered_ns = (double)in->covered_ns;
    const double min = (double)(int64_t)zigzag_decode(cursor_varint(&in->cursor));
    const double spread = (double)cursor_varint(&in->cursor);
    const double rise =
        spread > 0 ? fmin((double)cursor_varint(&in->cursor) / MEAN_STEPS, spread) : 0;
    *entry = (SummaryEntry){in->source->key_of(id, in->source->user),
                            {min, min + spread, (min + rise) * covered_ns, covered_ns}};
    if (entry->key == PAGE_NO_KEY)
        entry->stats = STATS_EMPTY;
    return true;
}

MetricStats summary_search(const PageSummarySource *source, uint32_t key)
{
    MetricStats stats = STATS_EMPTY;
    SummaryDecoder in = decoder_start(source);
    for (SummaryEntry entry; next_entry(&in, &entry);) {
        if (entry.key == key)
            stats_add(&stats, entry.stats);
    }
    return stats;
}

PageSummary *summary_new(const PageSummarySource *source)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(SummaryEntry));
    SummaryDecoder in = decoder_start(source);
    for (SummaryEntry entry; next_entry(&in, &entry);)
        g_array_append_val(entries, entry);
    g_array_sort(entries, compare_entries);

    PageSummary *summary = g_malloc(sizeof *summary + entries->len * sizeof(SummaryEntry));
    summary->count = 0;
    for (guint i = 0; i < entries->len; i++) {
        const SummaryEntry *entry = &g_array_index(entries, SummaryEntry, i);
        if (summary->count > 0 && summary->entries[summary->count - 1].key == entry->key)
            stats_add(&summary->entries[summary->count - 1].stats, entry->stats);
        else
            summary->entries[summary->count++] = *entry;
    }
    return summary;
}

size_t summary_memory_bytes(const PageSummary *summary)
{
    return sizeof *summary + summary->count * sizeof(SummaryEntry);
}

MetricStats summary_stats(const PageSummary *summary, uint32_t key)
{
    const SummaryEntry *entry = bsearch(&(SummaryEntry){.key = key}, summary->entries,
                                        summary->count, sizeof *entry, compare_entries);
    return entry != NULL ? entry->stats : STATS_EMPTY;
}

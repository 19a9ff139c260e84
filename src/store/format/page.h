/* A page: up to about 256 polling intervals, with each metric's coded values and statistics. */
#pragma once

#include <math.h>

#include "format.h"

#define PAGE_ROWS 256
/* A page that is not full has at most MAX_METRICS, and a chunk can bring as many new ones. */
#define PAGE_MAX_COLUMNS (2 * MAX_METRICS)
#define PAGE_NO_KEY UINT32_MAX

/* The values are as they are stored: multiplied by 10 to the power of the metric's decimals. */
typedef struct {
    double min;
    double max;
    double weighted; /* the sum of value × nanoseconds */
    double covered_ns;
} MetricStats;

#define STATS_EMPTY ((MetricStats){INFINITY, -INFINITY, 0, 0})

static inline void stats_add(MetricStats *stats, MetricStats more)
{
    stats->min = MIN(stats->min, more.min);
    stats->max = MAX(stats->max, more.max);
    stats->weighted += more.weighted;
    stats->covered_ns += more.covered_ns;
}

static inline MetricStats stats_of(double value, uint64_t length_ns)
{
    return (MetricStats){value, value, value * (double)length_ns, (double)length_ns};
}

/* The key that a metric id's values go under. PAGE_NO_KEY leaves them out. */
typedef uint32_t (*PageKeyFunc)(uint32_t id, void *user);

typedef struct MetricPage MetricPage;

MetricPage *page_new(void);
MetricPage *page_copy(const MetricPage *page);
void page_free(MetricPage *page);

/* False where the chunk is malformed, or starts before the page's end. */
bool page_add_chunk(MetricPage *page, const Chunk *chunk, PageKeyFunc key_of, void *user);
/* Whether it has PAGE_ROWS intervals, or has grown wide with metrics that came and went. */
bool page_is_full(const MetricPage *page);
/* As one CHUNK_PAGE, with its keys for ids. It must not be closed, nor empty. */
Chunk *page_encode(const MetricPage *page);
/* Gives back spare memory. No chunk may be added afterwards. */
void page_close(MetricPage *page);

/* Of TimeRange, in order. */
GArray *page_intervals(const MetricPage *page);
/* From its first interval to its last; all zeros where it has none. */
TimeRange page_range(const MetricPage *page);
uint64_t page_memory_bytes(const MetricPage *page);
MetricStats page_stats(const MetricPage *page, uint32_t key);
/* Fills a value for each interval. NaN is a gap. */
void page_values(const MetricPage *page, uint32_t key, double *values);
uint32_t page_column_count(const MetricPage *page);
/* Gives its key. They rise with the index. */
uint32_t page_column(const MetricPage *page, uint32_t index, MetricStats *stats);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricPage, page_free)

/*
 * The minimum, maximum and mean of each metric in a page, as an index holds them. A chart that is
 * zoomed out needs only these, so the page itself can stay on the disk.
 */
#pragma once

#include "page.h"

GBytes *summary_encode(const MetricPage *page);

typedef struct {
    GBytes *bytes;
    uint32_t first_id; /* added to the keys that were encoded, before `key_of` sees them */
    PageKeyFunc key_of;
    void *user;
} PageSummarySource;

/* Finds one key without keeping anything, by decoding all entries. */
MetricStats summary_search(const PageSummarySource *source, uint32_t key);

/* The same decoded, for many lookups. The caller frees it with g_free(). */
typedef struct PageSummary PageSummary;

PageSummary *summary_new(const PageSummarySource *source);
size_t summary_memory_bytes(const PageSummary *summary);
MetricStats summary_stats(const PageSummary *summary, uint32_t key);

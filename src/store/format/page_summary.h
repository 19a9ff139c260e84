/* A page's sums as an index holds them, which answer for the page while it stays on the disk. */
#pragma once

#include "page.h"

GBytes *digest_encode(const MetricPage *page);

typedef struct {
    GBytes *bytes;
    uint32_t first_id; /* added to the keys that were encoded, before `key_of` sees them */
    PageKeyFunc key_of;
    void *user;
} PageSummarySource;

/* Goes through all of it. */
MetricStats digest_search(const PageSummarySource *source, uint32_t key);

/* Decoded, for many lookups. */
typedef struct PageSummary PageSummary;

PageSummary *digest_new(const PageSummarySource *source);
void digest_free(PageSummary *digest);
size_t digest_memory_bytes(const PageSummary *digest);
MetricStats digest_stats(const PageSummary *digest, uint32_t key);

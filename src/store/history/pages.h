/* The metrics' pages in time order. Those that an index lists are read when needed, and cached. */
#pragma once

#include "../format/index.h"
#include "../format/page.h"
#include "read_error.h"

typedef struct PageSet PageSet;

/* Where a page lies. Rows are numbered from the oldest that is kept. */
typedef struct {
    size_t first_row;
    size_t rows;
    TimeRange range;
} PageSpan;

PageSet *pages_new(PageKeyFunc key_of, void *user);
PageSet *pages_copy(const PageSet *set, void *user);
void pages_free(PageSet *set);

/* False where it is malformed or out of order. */
bool pages_add_chunk(PageSet *set, const Chunk *chunk);
bool pages_add_listed(PageSet *set, const IndexPage *listed);
/* Drops those that end by `time_ns`, but not the last. */
void pages_drop_before(PageSet *set, uint64_t time_ns);
/* Without the cache. */
uint64_t pages_memory_bytes(const PageSet *set);
/* Whether a page that was read from the disk was damaged. */
ReadError pages_read_error(const PageSet *set);
/* Says which times those pages have lost, counted from `start_ns`; NULL if none has. */
const Notice *pages_damage_notice(PageSet *set, uint64_t start_ns);

size_t pages_count(const PageSet *set);
size_t pages_row_count(const PageSet *set);
PageSpan pages_span(const PageSet *set, size_t number);
/* The page that holds the row, which has to exist. */
size_t pages_find_row(const PageSet *set, size_t row);
/* The first that ends after `time_ns`, or the count. */
size_t pages_find_time(const PageSet *set, uint64_t time_ns);

/* It has as many intervals as its span has rows, and is valid until the next call. */
const MetricPage *pages_load(PageSet *set, size_t number);
/* Reads nothing from the disk. */
MetricStats pages_stats(PageSet *set, size_t number, uint32_t key);

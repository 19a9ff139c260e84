#include "pages.h"

#include <inttypes.h>

#include "../format/page_summary.h"
#include "drilltop/base/search.h"

#define CACHE_BYTES (UINT64_C(64) << 20)
/*
 * A chart goes through all pages in order, which would defeat any eviction. So the summaries that
 * come first stay decoded, up to this much, and the others are searched as they are.
 */
#define SUMMARY_CACHE_BYTES (UINT64_C(32) << 20)
/* Even at the limit on compression, a writer's chunks take less memory than this allows. */
#define FREE_MEMORY_BYTES (UINT64_C(64) << 20)
#define MEMORY_PER_STORED_BYTE 1024

typedef struct {
    uint64_t first_row; /* from the start of the run */
    uint32_t rows;
    TimeRange range;
    MetricPage *page;

    /* Only for a page on the disk. */
    FileExtent extent;
    FileExtent copy;
    GBytes *encoded_summary;
    PageSummary *summary;
    GList cache_link;
} PageEntry;

struct PageSet {
    PageKeyFunc key_of;
    void *user;
    GPtrArray *entries;
    uint64_t closed_bytes;
    uint64_t stored_bytes; /* of all the chunks that it was given */
    PageEntry *open;       /* the last, while it takes more chunks */
    GQueue cache;
    uint64_t cached_bytes;
    uint64_t summary_bytes;
    ReadError read_error;
    TimeRange damaged; /* from the first page that lacked rows to the last */
    Notice notice;
    char notice_text[128];
};

static void free_entry(gpointer user)
{
    PageEntry *entry = user;
    g_clear_pointer(&entry->page, page_free);
    g_clear_pointer(&entry->extent.file, chunk_file_unref);
    g_clear_pointer(&entry->encoded_summary, g_bytes_unref);
    g_free(entry->summary);
    g_free(entry);
}

PageSet *pages_new(PageKeyFunc key_of, void *user)
{
    PageSet *set = g_new(PageSet, 1);
    *set = (PageSet){key_of, user, g_ptr_array_new_with_free_func(free_entry)};
    return set;
}

void pages_free(PageSet *set)
{
    g_ptr_array_unref(set->entries);
    g_free(set);
}

static PageEntry *entry_at(const PageSet *set, size_t number)
{
    return g_ptr_array_index(set->entries, number);
}

static const PageEntry *last_entry(const PageSet *set)
{
    static const PageEntry none;
    return set->entries->len > 0 ? entry_at(set, set->entries->len - 1) : &none;
}

static PageEntry *append_entry(PageSet *set, PageEntry entry)
{
    if (entry.extent.file != NULL) {
        chunk_file_ref(entry.extent.file);
        g_bytes_ref(entry.encoded_summary);
    }
    PageEntry *kept = g_memdup2(&entry, sizeof entry);
    kept->cache_link = (GList){.data = kept};
    g_ptr_array_add(set->entries, kept);
    return kept;
}

PageSet *pages_copy(const PageSet *set, void *user)
{
    PageSet *copy = pages_new(set->key_of, user);
    copy->closed_bytes = set->closed_bytes;
    copy->stored_bytes = set->stored_bytes;
    for (guint i = 0; i < set->entries->len; i++) {
        PageEntry entry = *entry_at(set, i);
        entry.page = entry.extent.file == NULL ? page_copy(entry.page) : NULL;
        entry.summary = NULL;
        PageEntry *kept = append_entry(copy, entry);
        copy->open = set->open != NULL ? kept : NULL;
    }
    return copy;
}

static void close_page(PageSet *set)
{
    if (set->open == NULL)
        return;
    page_close(set->open->page);
    set->closed_bytes += page_memory_bytes(set->open->page);
    set->open = NULL;
}

bool pages_add_chunk(PageSet *set, const Chunk *chunk)
{
    const PageEntry *last = last_entry(set);
    if (chunk_info(chunk)->range.from_ns < last->range.to_ns)
        return false;
    set->stored_bytes += chunk_size_bytes(chunk);
    if (pages_memory_bytes(set) > FREE_MEMORY_BYTES + MEMORY_PER_STORED_BYTE * set->stored_bytes)
        return chunk_refuse(chunk, LIMIT_SERIES);
    g_autoptr(MetricPage) fresh = set->open == NULL ? page_new() : NULL;
    MetricPage *page = set->open == NULL ? fresh : set->open->page;
    const bool valid = page_add_chunk(page, chunk, set->key_of, set->user);
    const GArray *intervals = page_intervals(page);
    if (intervals->len == 0)
        return false;
    if (set->open == NULL)
        set->open = append_entry(
            set, (PageEntry){last->first_row + last->rows, .page = g_steal_pointer(&fresh)});
    set->open->rows = intervals->len;
    set->open->range = page_range(page);
    if (page_is_full(page))
        close_page(set);
    return valid;
}

bool pages_add_listed(PageSet *set, const IndexPage *listed)
{
    const PageEntry *last = last_entry(set);
    if (listed->range.from_ns < last->range.to_ns)
        return false;
    close_page(set);
    append_entry(set, (PageEntry){last->first_row + last->rows, listed->rows, listed->range, NULL,
                                  listed->extent, listed->copy, listed->summary});
    return true;
}

static void uncache(PageSet *set, PageEntry *entry)
{
    g_queue_unlink(&set->cache, &entry->cache_link);
    set->cached_bytes -= page_memory_bytes(entry->page);
    g_clear_pointer(&entry->page, page_free);
}

void pages_drop_before(PageSet *set, uint64_t time_ns)
{
    const size_t count = MIN(pages_find_time(set, time_ns), MAX(set->entries->len, 1) - 1);
    for (size_t i = 0; i < count; i++) {
        PageEntry *entry = entry_at(set, i);
        if (entry->extent.file == NULL)
            set->closed_bytes -= page_memory_bytes(entry->page);
        else if (entry->page != NULL)
            uncache(set, entry);
        set->summary_bytes -= entry->summary != NULL ? summary_memory_bytes(entry->summary) : 0;
    }
    if (count > 0)
        g_ptr_array_remove_range(set->entries, 0, (guint)count);
}

uint64_t pages_memory_bytes(const PageSet *set)
{
    return set->closed_bytes + (set->open != NULL ? page_memory_bytes(set->open->page) : 0);
}

ReadError pages_read_error(const PageSet *set)
{
    return set->read_error;
}

const Notice *pages_damage_notice(PageSet *set, uint64_t start_ns)
{
    if (range_length_ns(set->damaged) == 0)
        return NULL;
    const uint64_t from_ns = set->damaged.from_ns - MIN(start_ns, set->damaged.from_ns);
    const uint64_t to_ns = set->damaged.to_ns - MIN(start_ns, set->damaged.to_ns);
    g_snprintf(set->notice_text, sizeof set->notice_text,
               "Counters between %" PRIu64 " s and %" PRIu64
               " s are among those parts, and show as gaps.",
               from_ns / NS_PER_S, (to_ns + NS_PER_S - 1) / NS_PER_S);
    set->notice = (Notice){set->notice_text, true};
    return &set->notice;
}

size_t pages_count(const PageSet *set)
{
    return set->entries->len;
}

size_t pages_row_count(const PageSet *set)
{
    if (set->entries->len == 0)
        return 0;
    const PageSpan last = pages_span(set, set->entries->len - 1);
    return last.first_row + last.rows;
}

PageSpan pages_span(const PageSet *set, size_t number)
{
    const PageEntry *entry = entry_at(set, number);
    return (PageSpan){entry->first_row - entry_at(set, 0)->first_row, entry->rows, entry->range};
}

size_t pages_find_row(const PageSet *set, size_t row)
{
    return SEARCH_FIRST(i, 0, pages_count(set),
                        pages_span(set, i).first_row + entry_at(set, i)->rows > row);
}

size_t pages_find_time(const PageSet *set, uint64_t time_ns)
{
    return SEARCH_FIRST(i, 0, pages_count(set), entry_at(set, i)->range.to_ns > time_ns);
}

static bool is_of_kind(const ChunkInfo *info, const void *kind)
{
    return info->kind == *(const ChunkKind *)kind;
}

/* Gives an empty page where they are not the intervals that the index promised. */
static MetricPage *read_chunks(const PageSet *set, const PageEntry *entry, ChunkKind kind,
                               ReadError *read_error)
{
    MetricPage *page = page_new();
    const GArray *intervals = page_intervals(page);
    g_autoptr(GPtrArray) chunks = chunk_list_new();
    read_error->failed |=
        !extent_list(kind == CHUNK_PAGE ? &entry->copy : &entry->extent, is_of_kind, &kind, chunks);
    for (guint i = 0; i < chunks->len && intervals->len < entry->rows; i++) {
        if (!page_add_chunk(page, chunks->pdata[i], set->key_of, set->user))
            read_error_note(read_error, chunks->pdata[i]);
    }
    if (intervals->len <= entry->rows && range_covers(entry->range, page_range(page)))
        return page;
    page_free(page);
    return page_new();
}

/* Rows keep their numbers whatever has become of the file, so lost ones become empty intervals. */
static MetricPage *read_page(PageSet *set, const PageEntry *entry)
{
    ReadError of_copy = {0};
    MetricPage *page = read_chunks(set, entry, CHUNK_PAGE, &of_copy);
    if (of_copy.failed || page_intervals(page)->len < entry->rows) {
        page_free(page);
        page = read_chunks(set, entry, CHUNK_METRICS, &set->read_error);
    }
    page_close(page);
    GArray *intervals = page_intervals(page);
    if (intervals->len < entry->rows) {
        set->read_error.failed = true;
        set->damaged = range_union(set->damaged, entry->range);
    }
    while (intervals->len < entry->rows)
        g_array_append_vals(intervals, &(TimeRange){entry->range.to_ns, entry->range.to_ns}, 1);
    return page;
}

const MetricPage *pages_load(PageSet *set, size_t number)
{
    PageEntry *entry = entry_at(set, number);
    if (entry->extent.file == NULL)
        return entry->page;
    if (entry->page != NULL) {
        g_queue_unlink(&set->cache, &entry->cache_link);
    } else {
        entry->page = read_page(set, entry);
        set->cached_bytes += page_memory_bytes(entry->page);
    }
    g_queue_push_head_link(&set->cache, &entry->cache_link);
    while (set->cached_bytes > CACHE_BYTES && set->cache.length > 1)
        uncache(set, g_queue_peek_tail(&set->cache));
    return entry->page;
}

MetricStats pages_stats(PageSet *set, size_t number, uint32_t key)
{
    PageEntry *entry = entry_at(set, number);
    if (entry->extent.file == NULL)
        return page_stats(entry->page, key);
    const PageSummarySource source = {entry->encoded_summary,
                                      chunk_file_placement(entry->extent.file)->first_metric,
                                      set->key_of, set->user};
    if (entry->summary == NULL && set->summary_bytes < SUMMARY_CACHE_BYTES) {
        entry->summary = summary_new(&source);
        set->summary_bytes += summary_memory_bytes(entry->summary);
    }
    return entry->summary != NULL ? summary_stats(entry->summary, key)
                                  : summary_search(&source, key);
}

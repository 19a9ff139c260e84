#include "pages.h"

#include <inttypes.h>

#include "../format/digest.h"
#include "drilltop/base/search.h"

#define CACHE_BYTES (UINT64_C(64) << 20)
/*
 * A chart goes through all pages in order, which would defeat any eviction. So the digests that
 * come first stay decoded, up to this much, and the others are searched as they are.
 */
#define DIGEST_CACHE_BYTES (UINT64_C(32) << 20)
/* Even at the limit on compression, a writer's chunks take less memory than this allows. */
#define FREE_MEMORY_BYTES (UINT64_C(64) << 20)
#define MEMORY_PER_STORED_BYTE 1024

typedef struct {
    uint64_t first_row; /* from the start of the run */
    uint32_t rows;
    TimeRange range;
    Page *page;

    /* Only for a page on the disk. */
    Extent extent;
    Extent copy;
    GBytes *encoded_digest;
    Digest *digest;
    GList cache_link;
} Leaf;

struct PageSet {
    PageKeyFunc key_of;
    void *user;
    GPtrArray *leaves;
    uint64_t closed_bytes;
    uint64_t stored_bytes; /* of all the chunks that it was given */
    Leaf *open;            /* the last, while it takes more chunks */
    GQueue cache;
    uint64_t cached_bytes;
    uint64_t digest_bytes;
    ReadError read_error;
    TimeRange damaged; /* from the first page that lacked rows to the last */
    Notice notice;
    char notice_text[128];
};

static void free_leaf(gpointer user)
{
    Leaf *leaf = user;
    g_clear_pointer(&leaf->page, page_free);
    g_clear_pointer(&leaf->extent.file, chunk_file_unref);
    g_clear_pointer(&leaf->encoded_digest, g_bytes_unref);
    g_clear_pointer(&leaf->digest, digest_free);
    g_free(leaf);
}

PageSet *pages_new(PageKeyFunc key_of, void *user)
{
    PageSet *set = g_new(PageSet, 1);
    *set = (PageSet){key_of, user, g_ptr_array_new_with_free_func(free_leaf)};
    return set;
}

void pages_free(PageSet *set)
{
    g_ptr_array_unref(set->leaves);
    g_free(set);
}

static Leaf *leaf_at(const PageSet *set, size_t number)
{
    return g_ptr_array_index(set->leaves, number);
}

static const Leaf *last_leaf(const PageSet *set)
{
    static const Leaf none;
    return set->leaves->len > 0 ? leaf_at(set, set->leaves->len - 1) : &none;
}

static Leaf *append_leaf(PageSet *set, Leaf leaf)
{
    if (leaf.extent.file != NULL) {
        chunk_file_ref(leaf.extent.file);
        g_bytes_ref(leaf.encoded_digest);
    }
    Leaf *kept = g_memdup2(&leaf, sizeof leaf);
    kept->cache_link = (GList){.data = kept};
    g_ptr_array_add(set->leaves, kept);
    return kept;
}

PageSet *pages_copy(const PageSet *set, void *user)
{
    PageSet *copy = pages_new(set->key_of, user);
    copy->closed_bytes = set->closed_bytes;
    copy->stored_bytes = set->stored_bytes;
    for (guint i = 0; i < set->leaves->len; i++) {
        Leaf leaf = *leaf_at(set, i);
        leaf.page = leaf.extent.file == NULL ? page_copy(leaf.page) : NULL;
        leaf.digest = NULL;
        Leaf *kept = append_leaf(copy, leaf);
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
    const Leaf *last = last_leaf(set);
    if (chunk_info(chunk)->range.from_ns < last->range.to_ns)
        return false;
    set->stored_bytes += chunk_size_bytes(chunk);
    if (pages_memory_bytes(set) > FREE_MEMORY_BYTES + MEMORY_PER_STORED_BYTE * set->stored_bytes)
        return chunk_refuse(chunk, LIMIT_SERIES);
    g_autoptr(Page) fresh = set->open == NULL ? page_new() : NULL;
    Page *page = set->open == NULL ? fresh : set->open->page;
    const bool sound = page_add_chunk(page, chunk, set->key_of, set->user);
    const GArray *intervals = page_intervals(page);
    if (intervals->len == 0)
        return false;
    if (set->open == NULL)
        set->open =
            append_leaf(set, (Leaf){last->first_row + last->rows, .page = g_steal_pointer(&fresh)});
    set->open->rows = intervals->len;
    set->open->range = page_range(page);
    if (page_is_full(page))
        close_page(set);
    return sound;
}

bool pages_add_listed(PageSet *set, const IndexPage *listed)
{
    const Leaf *last = last_leaf(set);
    if (listed->range.from_ns < last->range.to_ns)
        return false;
    close_page(set);
    append_leaf(set, (Leaf){last->first_row + last->rows, listed->rows, listed->range, NULL,
                            listed->extent, listed->copy, listed->digest});
    return true;
}

static void uncache(PageSet *set, Leaf *leaf)
{
    g_queue_unlink(&set->cache, &leaf->cache_link);
    set->cached_bytes -= page_memory_bytes(leaf->page);
    g_clear_pointer(&leaf->page, page_free);
}

void pages_drop_before(PageSet *set, uint64_t time_ns)
{
    const size_t count = MIN(pages_find_time(set, time_ns), MAX(set->leaves->len, 1) - 1);
    for (size_t i = 0; i < count; i++) {
        Leaf *leaf = leaf_at(set, i);
        if (leaf->extent.file == NULL)
            set->closed_bytes -= page_memory_bytes(leaf->page);
        else if (leaf->page != NULL)
            uncache(set, leaf);
        set->digest_bytes -= leaf->digest != NULL ? digest_memory_bytes(leaf->digest) : 0;
    }
    if (count > 0)
        g_ptr_array_remove_range(set->leaves, 0, (guint)count);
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
    return set->leaves->len;
}

size_t pages_row_count(const PageSet *set)
{
    if (set->leaves->len == 0)
        return 0;
    const PageSpan last = pages_span(set, set->leaves->len - 1);
    return last.first_row + last.rows;
}

PageSpan pages_span(const PageSet *set, size_t number)
{
    const Leaf *leaf = leaf_at(set, number);
    return (PageSpan){leaf->first_row - leaf_at(set, 0)->first_row, leaf->rows, leaf->range};
}

size_t pages_find_row(const PageSet *set, size_t row)
{
    return SEARCH_FIRST(i, 0, pages_count(set),
                        pages_span(set, i).first_row + leaf_at(set, i)->rows > row);
}

size_t pages_find_time(const PageSet *set, uint64_t time_ns)
{
    return SEARCH_FIRST(i, 0, pages_count(set), leaf_at(set, i)->range.to_ns > time_ns);
}

static bool is_of_kind(const ChunkInfo *label, const void *kind)
{
    return label->kind == *(const ChunkKind *)kind;
}

/* Gives an empty page where they are not the intervals that the index promised. */
static Page *read_chunks(const PageSet *set, const Leaf *leaf, ChunkKind kind,
                         ReadError *read_error)
{
    Page *page = page_new();
    const GArray *intervals = page_intervals(page);
    g_autoptr(GPtrArray) chunks = chunk_list_new();
    read_error->met |=
        !extent_list(kind == CHUNK_PAGE ? &leaf->copy : &leaf->extent, is_of_kind, &kind, chunks);
    for (guint i = 0; i < chunks->len && intervals->len < leaf->rows; i++) {
        if (!page_add_chunk(page, chunks->pdata[i], set->key_of, set->user))
            read_error_note(read_error, chunks->pdata[i]);
    }
    if (intervals->len <= leaf->rows && range_covers(leaf->range, page_range(page)))
        return page;
    page_free(page);
    return page_new();
}

/* Rows keep their numbers whatever has become of the file, so lost ones become empty intervals. */
static Page *read_page(PageSet *set, const Leaf *leaf)
{
    ReadError of_copy = {0};
    Page *page = read_chunks(set, leaf, CHUNK_PAGE, &of_copy);
    if (of_copy.met || page_intervals(page)->len < leaf->rows) {
        page_free(page);
        page = read_chunks(set, leaf, CHUNK_METRICS, &set->read_error);
    }
    page_close(page);
    GArray *intervals = page_intervals(page);
    if (intervals->len < leaf->rows) {
        set->read_error.met = true;
        set->damaged = range_union(set->damaged, leaf->range);
    }
    while (intervals->len < leaf->rows)
        g_array_append_vals(intervals, &(TimeRange){leaf->range.to_ns, leaf->range.to_ns}, 1);
    return page;
}

const Page *pages_load(PageSet *set, size_t number)
{
    Leaf *leaf = leaf_at(set, number);
    if (leaf->extent.file == NULL)
        return leaf->page;
    if (leaf->page != NULL) {
        g_queue_unlink(&set->cache, &leaf->cache_link);
    } else {
        leaf->page = read_page(set, leaf);
        set->cached_bytes += page_memory_bytes(leaf->page);
    }
    g_queue_push_head_link(&set->cache, &leaf->cache_link);
    while (set->cached_bytes > CACHE_BYTES && set->cache.length > 1)
        uncache(set, g_queue_peek_tail(&set->cache));
    return leaf->page;
}

Sums pages_sums(PageSet *set, size_t number, uint32_t key)
{
    Leaf *leaf = leaf_at(set, number);
    if (leaf->extent.file == NULL)
        return page_sums(leaf->page, key);
    const DigestSource source = {leaf->encoded_digest,
                                 chunk_file_placement(leaf->extent.file)->first_metric, set->key_of,
                                 set->user};
    if (leaf->digest == NULL && set->digest_bytes < DIGEST_CACHE_BYTES) {
        leaf->digest = digest_new(&source);
        set->digest_bytes += digest_memory_bytes(leaf->digest);
    }
    return leaf->digest != NULL ? digest_sums(leaf->digest, key) : digest_search(&source, key);
}

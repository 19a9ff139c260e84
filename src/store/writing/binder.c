#include "binder.h"

#include "../format/digest.h"
#include "../format/index.h"
#include "../format/usage_rows.h"
#include "summarizer.h"

/* An index follows so many pages or bytes, which is the most that a reader has to go through. */
#define STRETCH_PAGES 10
#define STRETCH_BYTES (UINT64_C(8) << 20)
/* These keep it far below the limits of the format. */
#define STRETCH_ENTRIES 4096
/* A file smaller than this, and with no index yet, is read as quickly without one. */
#define WORTH_INDEXING_BYTES (UINT64_C(64) << 10)
/* A page gets a copy in one piece if other chunks take this many times its room between its own… */
#define SCATTERED_RATIO 16
/* …and it has no more values than this, which keeps the copy within the limit on a payload. */
#define MAX_COPIED_VALUES (UINT64_C(1) << 20)

struct Binder {
    ChunkSink sink;
    void *user;
    Summarizer *summarizer;
    Index *index;
    size_t entries;
    size_t digest_bytes;
    Page *page; /* NULL until a stretch has metrics that are not in its pages yet */
    Extent page_extent;
    uint64_t page_bytes; /* of its own chunks */
    Chunk *last_meta;
    guint watermark_entry; /* 1 + its place among the index's loose chunks, or 0 */
};

static void extend(Extent *extent, uint64_t offset, const Chunk *chunk)
{
    if (extent->size_bytes == 0)
        extent->offset = offset;
    extent->size_bytes = offset + chunk_size_bytes(chunk) - extent->offset;
}

/* Gives where in the stretch it went. */
static uint64_t put(const Binder *binder, Chunk *chunk)
{
    binder->sink(chunk, binder->user);
    binder->index->stretch.size_bytes += chunk_size_bytes(chunk);
    return binder->index->stretch.size_bytes - chunk_size_bytes(chunk);
}

static void end_page(Binder *binder)
{
    g_autoptr(Page) page = g_steal_pointer(&binder->page);
    const uint32_t rows = page != NULL ? page_intervals(page)->len : 0;
    if (rows > 0) {
        IndexPage entry = {binder->page_extent, page_range(page), rows,
                           .digest = digest_encode(page)};
        if (entry.extent.size_bytes / SCATTERED_RATIO > binder->page_bytes &&
            (uint64_t)rows * page_column_count(page) <= MAX_COPIED_VALUES) {
            g_autoptr(Chunk) copy = page_encode(page);
            extend(&entry.copy, put(binder, copy), copy);
        }
        binder->digest_bytes += g_bytes_get_size(entry.digest);
        g_array_append_val(binder->index->pages, entry);
    }
    binder->page_extent = (Extent){0};
    binder->page_bytes = 0;
}

static uint32_t same_key(uint32_t id, void *user G_GNUC_UNUSED)
{
    return id;
}

static void note_metrics(Binder *binder, const Chunk *chunk, uint64_t offset)
{
    if (binder->page == NULL)
        binder->page = page_new();
    page_add_chunk(binder->page, chunk, same_key, NULL);
    extend(&binder->page_extent, offset, chunk);
    binder->page_bytes += chunk_size_bytes(chunk);
    if (page_is_full(binder->page))
        end_page(binder);
}

static IndexPart *find_part(Binder *binder, uint32_t segment)
{
    GArray *parts = binder->index->parts;
    for (guint i = parts->len; i-- > 0;) {
        if (g_array_index(parts, IndexPart, i).segment == segment)
            return &g_array_index(parts, IndexPart, i);
    }
    binder->entries++;
    return index_add_part(binder->index, segment);
}

static void note_losses(IndexPart *part, const Chunk *chunk)
{
    const uint8_t profile = chunk_label(chunk)->profile;
    guint at = 0;
    while (at < part->losses->len &&
           g_array_index(part->losses, ProfileLosses, at).profile != profile)
        at++;
    if (at == part->losses->len)
        g_array_append_vals(part->losses, &(ProfileLosses){profile}, 1);
    chunk_count(chunk, &(uint64_t){0}, &g_array_index(part->losses, ProfileLosses, at).losses);
}

static void note_in_part(Binder *binder, const Chunk *chunk, uint64_t offset)
{
    const ChunkLabel *label = chunk_label(chunk);
    IndexPart *part = find_part(binder, label->segment);
    extend(&part->extent, offset, chunk);
    part->range = range_union(part->range, label->range);
    chunk_counts_add(&part->counts, label);
    if (label->kind == CHUNK_LOSSES)
        note_losses(part, chunk);
    if (label->kind == CHUNK_USAGE)
        part->usage_end_ns = MAX(part->usage_end_ns, label->range.to_ns);
    if (label->kind == CHUNK_USAGE && label->profile == LABEL_ROLL_CALL) {
        g_array_append_val(part->roll_calls, label->range.from_ns);
        binder->entries++;
    }
}

/* Each segment starts with the run's description again, which a reader needs only once. */
static bool repeats_meta(Binder *binder, Chunk *chunk)
{
    if (chunk_label(chunk)->kind != CHUNK_META)
        return false;
    g_autoptr(Chunk) last = binder->last_meta;
    binder->last_meta = chunk_ref(chunk);
    return last != NULL && chunk_size_bytes(last) == chunk_size_bytes(chunk) &&
           memcmp(chunk_bytes(last) + CHUNK_HEADER_BYTES, chunk_bytes(chunk) + CHUNK_HEADER_BYTES,
                  chunk_size_bytes(chunk) - CHUNK_HEADER_BYTES) == 0;
}

/* A reader needs only the last watermark, so each takes the place of the one before. */
static void note_watermark(Binder *binder, uint64_t offset)
{
    GArray *loose = binder->index->loose;
    if (binder->watermark_entry > 0)
        g_array_remove_index(loose, binder->watermark_entry - 1);
    binder->watermark_entry = g_array_append_val(loose, offset)->len;
}

static void send_index(Binder *binder)
{
    end_page(binder);
    g_autoptr(Chunk) chunk = index_encode(binder->index);
    binder->sink(chunk, binder->user);
    index_free(binder->index);
    binder->index = index_new();
    binder->index->previous_bytes = chunk_size_bytes(chunk);
    binder->entries = binder->digest_bytes = binder->watermark_entry = 0;
}

static bool send(Chunk *chunk, void *user)
{
    Binder *binder = user;
    Index *index = binder->index;
    const ChunkLabel *label = chunk_label(chunk);
    const uint64_t offset = put(binder, chunk);
    if (label->kind == CHUNK_METRICS || index_part_holds(label->kind))
        index->range = range_union(index->range, label->range);

    if (label->kind == CHUNK_METRICS) {
        note_metrics(binder, chunk, offset);
    } else if (index_part_holds(label->kind)) {
        note_in_part(binder, chunk, offset);
    } else if (label->kind == CHUNK_WATERMARK) {
        note_watermark(binder, offset);
    } else if (!repeats_meta(binder, chunk)) {
        g_array_append_val(index->loose, offset);
        binder->entries++;
    }
    if (index->pages->len >= STRETCH_PAGES || index->stretch.size_bytes >= STRETCH_BYTES ||
        binder->entries >= STRETCH_ENTRIES || binder->digest_bytes >= FULL_PAYLOAD_BYTES)
        send_index(binder);
    return true;
}

Binder *binder_new(ChunkSink sink, void *user)
{
    Binder *binder = g_new(Binder, 1);
    *binder = (Binder){sink, user, summarizer_new(send, binder), index_new()};
    return binder;
}

void binder_free(Binder *binder)
{
    summarizer_free(binder->summarizer);
    index_free(binder->index);
    g_clear_pointer(&binder->page, page_free);
    g_clear_pointer(&binder->last_meta, chunk_unref);
    g_free(binder);
}

void binder_add(Binder *binder, Chunk *chunk)
{
    if (chunk_label(chunk)->kind != CHUNK_END) {
        send(chunk, binder);
        summarizer_add(binder->summarizer, chunk);
        return;
    }
    summarizer_finish(binder->summarizer);
    if (binder->index->previous_bytes > 0 ||
        binder->index->stretch.size_bytes >= WORTH_INDEXING_BYTES)
        send_index(binder);
    binder->sink(chunk, binder->user);
}

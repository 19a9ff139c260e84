#include "index_writer.h"

#include "../format/index.h"
#include "../format/page_summary.h"
#include "../format/usage_rows.h"
#include "rollup_writer.h"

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

struct IndexWriter {
    ChunkSink sink;
    void *user;
    RollupWriter *rollup_writer;
    Index *index;
    size_t entries;
    size_t digest_bytes;
    MetricPage *page; /* NULL until a stretch has metrics that are not in its pages yet */
    FileExtent page_extent;
    uint64_t page_bytes; /* of its own chunks */
    Chunk *last_meta;
    guint watermark_entry; /* 1 + its place among the index's loose chunks, or 0 */
};

static void extend(FileExtent *extent, uint64_t offset, const Chunk *chunk)
{
    if (extent->size_bytes == 0)
        extent->offset = offset;
    extent->size_bytes = offset + chunk_size_bytes(chunk) - extent->offset;
}

/* Gives where in the stretch it went. */
static uint64_t put(const IndexWriter *index_writer, Chunk *chunk)
{
    index_writer->sink(chunk, index_writer->user);
    index_writer->index->stretch.size_bytes += chunk_size_bytes(chunk);
    return index_writer->index->stretch.size_bytes - chunk_size_bytes(chunk);
}

static void end_page(IndexWriter *index_writer)
{
    g_autoptr(MetricPage) page = g_steal_pointer(&index_writer->page);
    const uint32_t rows = page != NULL ? page_intervals(page)->len : 0;
    if (rows > 0) {
        IndexPage entry = {index_writer->page_extent, page_range(page), rows,
                           .digest = digest_encode(page)};
        if (entry.extent.size_bytes / SCATTERED_RATIO > index_writer->page_bytes &&
            (uint64_t)rows * page_column_count(page) <= MAX_COPIED_VALUES) {
            g_autoptr(Chunk) copy = page_encode(page);
            extend(&entry.copy, put(index_writer, copy), copy);
        }
        index_writer->digest_bytes += g_bytes_get_size(entry.digest);
        g_array_append_val(index_writer->index->pages, entry);
    }
    index_writer->page_extent = (FileExtent){0};
    index_writer->page_bytes = 0;
}

static uint32_t same_key(uint32_t id, void *user G_GNUC_UNUSED)
{
    return id;
}

static void note_metrics(IndexWriter *index_writer, const Chunk *chunk, uint64_t offset)
{
    if (index_writer->page == NULL)
        index_writer->page = page_new();
    page_add_chunk(index_writer->page, chunk, same_key, NULL);
    extend(&index_writer->page_extent, offset, chunk);
    index_writer->page_bytes += chunk_size_bytes(chunk);
    if (page_is_full(index_writer->page))
        end_page(index_writer);
}

static IndexPart *find_part(IndexWriter *index_writer, uint32_t segment)
{
    GArray *parts = index_writer->index->parts;
    for (guint i = parts->len; i-- > 0;) {
        if (g_array_index(parts, IndexPart, i).segment == segment)
            return &g_array_index(parts, IndexPart, i);
    }
    index_writer->entries++;
    return index_add_part(index_writer->index, segment);
}

static void note_losses(IndexPart *part, const Chunk *chunk)
{
    const uint8_t profile = chunk_info(chunk)->profile;
    guint at = 0;
    while (at < part->losses->len &&
           g_array_index(part->losses, ProfileLosses, at).profile != profile)
        at++;
    if (at == part->losses->len)
        g_array_append_vals(part->losses, &(ProfileLosses){profile}, 1);
    chunk_count(chunk, &(uint64_t){0}, &g_array_index(part->losses, ProfileLosses, at).losses);
}

static void note_in_part(IndexWriter *index_writer, const Chunk *chunk, uint64_t offset)
{
    const ChunkInfo *label = chunk_info(chunk);
    IndexPart *part = find_part(index_writer, label->segment);
    extend(&part->extent, offset, chunk);
    part->range = range_union(part->range, label->range);
    chunk_counts_add(&part->counts, label);
    if (label->kind == CHUNK_LOSSES)
        note_losses(part, chunk);
    if (label->kind == CHUNK_USAGE)
        part->usage_end_ns = MAX(part->usage_end_ns, label->range.to_ns);
    if (label->kind == CHUNK_USAGE && label->profile == CHUNK_STARTS_KEYFRAME) {
        g_array_append_val(part->keyframes, label->range.from_ns);
        index_writer->entries++;
    }
}

/* Each segment starts with the run's description again, which a reader needs only once. */
static bool repeats_meta(IndexWriter *index_writer, Chunk *chunk)
{
    if (chunk_info(chunk)->kind != CHUNK_META)
        return false;
    g_autoptr(Chunk) last = index_writer->last_meta;
    index_writer->last_meta = chunk_ref(chunk);
    return last != NULL && chunk_size_bytes(last) == chunk_size_bytes(chunk) &&
           memcmp(chunk_bytes(last) + CHUNK_HEADER_BYTES, chunk_bytes(chunk) + CHUNK_HEADER_BYTES,
                  chunk_size_bytes(chunk) - CHUNK_HEADER_BYTES) == 0;
}

/* A reader needs only the last watermark, so each takes the place of the one before. */
static void note_watermark(IndexWriter *index_writer, uint64_t offset)
{
    GArray *eager = index_writer->index->eager;
    if (index_writer->watermark_entry > 0)
        g_array_remove_index(eager, index_writer->watermark_entry - 1);
    index_writer->watermark_entry = g_array_append_val(eager, offset)->len;
}

static void send_index(IndexWriter *index_writer)
{
    end_page(index_writer);
    g_autoptr(Chunk) chunk = index_encode(index_writer->index);
    index_writer->sink(chunk, index_writer->user);
    index_free(index_writer->index);
    index_writer->index = index_new();
    index_writer->index->previous_bytes = chunk_size_bytes(chunk);
    index_writer->entries = index_writer->digest_bytes = index_writer->watermark_entry = 0;
}

static bool send(Chunk *chunk, void *user)
{
    IndexWriter *index_writer = user;
    Index *index = index_writer->index;
    const ChunkInfo *label = chunk_info(chunk);
    const uint64_t offset = put(index_writer, chunk);
    if (label->kind == CHUNK_METRICS || index_part_holds(label->kind))
        index->range = range_union(index->range, label->range);

    if (label->kind == CHUNK_METRICS) {
        note_metrics(index_writer, chunk, offset);
    } else if (index_part_holds(label->kind)) {
        note_in_part(index_writer, chunk, offset);
    } else if (label->kind == CHUNK_WATERMARK) {
        note_watermark(index_writer, offset);
    } else if (!repeats_meta(index_writer, chunk)) {
        g_array_append_val(index->eager, offset);
        index_writer->entries++;
    }
    if (index->pages->len >= STRETCH_PAGES || index->stretch.size_bytes >= STRETCH_BYTES ||
        index_writer->entries >= STRETCH_ENTRIES ||
        index_writer->digest_bytes >= FULL_PAYLOAD_BYTES)
        send_index(index_writer);
    return true;
}

IndexWriter *index_writer_new(ChunkSink sink, void *user)
{
    IndexWriter *index_writer = g_new(IndexWriter, 1);
    *index_writer = (IndexWriter){sink, user, rollup_writer_new(send, index_writer), index_new()};
    return index_writer;
}

void index_writer_free(IndexWriter *index_writer)
{
    rollup_writer_free(index_writer->rollup_writer);
    index_free(index_writer->index);
    g_clear_pointer(&index_writer->page, page_free);
    g_clear_pointer(&index_writer->last_meta, chunk_unref);
    g_free(index_writer);
}

void index_writer_add(IndexWriter *index_writer, Chunk *chunk)
{
    if (chunk_info(chunk)->kind != CHUNK_END) {
        send(chunk, index_writer);
        rollup_writer_add(index_writer->rollup_writer, chunk);
        return;
    }
    rollup_writer_finish(index_writer->rollup_writer);
    if (index_writer->index->previous_bytes > 0 ||
        index_writer->index->stretch.size_bytes >= WORTH_INDEXING_BYTES)
        send_index(index_writer);
    index_writer->sink(chunk, index_writer->user);
}

#include "index_writer.h"

#include "../format/index.h"
#include "../format/page_summary.h"
#include "../format/usage_rows.h"
#include "rollup_writer.h"

/* An index is written after this many pages or bytes. A reader reads at most that in order. */
#define STRETCH_PAGES 10
#define STRETCH_BYTES (UINT64_C(8) << 20)
/* Or after this many entries, which keeps it far below the limits of the format. */
#define STRETCH_ENTRIES 4096
/* A file smaller than this, and with no index yet, is read as quickly without one. */
#define WORTH_INDEXING_BYTES (UINT64_C(64) << 10)
/* A page is also stored in one piece if its chunks are spread over this many times their size. */
#define SCATTERED_RATIO 16
/* A page with more values is not copied, since the copy could pass the limit on a payload. */
#define MAX_COPIED_VALUES (UINT64_C(1) << 20)

struct IndexWriter {
    ChunkSink sink;
    void *user;
    RollupWriter *rollups;
    Index *index;
    size_t entries;
    size_t summary_bytes;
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

/* Writes the chunk, and returns its offset in the stretch. */
static uint64_t put(const IndexWriter *writer, Chunk *chunk)
{
    writer->sink(chunk, writer->user);
    writer->index->stretch.size_bytes += chunk_size_bytes(chunk);
    return writer->index->stretch.size_bytes - chunk_size_bytes(chunk);
}

static void end_page(IndexWriter *writer)
{
    g_autoptr(MetricPage) page = g_steal_pointer(&writer->page);
    const uint32_t rows = page != NULL ? page_intervals(page)->len : 0;
    if (rows > 0) {
        IndexPage entry = {writer->page_extent, page_range(page), rows,
                           .summary = summary_encode(page)};
        if (entry.extent.size_bytes / SCATTERED_RATIO > writer->page_bytes &&
            (uint64_t)rows * page_column_count(page) <= MAX_COPIED_VALUES) {
            g_autoptr(Chunk) copy = page_encode(page);
            extend(&entry.copy, put(writer, copy), copy);
        }
        writer->summary_bytes += g_bytes_get_size(entry.summary);
        g_array_append_val(writer->index->pages, entry);
    }
    writer->page_extent = (FileExtent){0};
    writer->page_bytes = 0;
}

static uint32_t same_key(uint32_t id, void *user G_GNUC_UNUSED)
{
    return id;
}

static void note_metrics(IndexWriter *writer, const Chunk *chunk, uint64_t offset)
{
    if (writer->page == NULL)
        writer->page = page_new();
    page_add_chunk(writer->page, chunk, same_key, NULL);
    extend(&writer->page_extent, offset, chunk);
    writer->page_bytes += chunk_size_bytes(chunk);
    if (page_is_full(writer->page))
        end_page(writer);
}

static IndexPart *find_part(IndexWriter *writer, uint32_t segment)
{
    GArray *parts = writer->index->parts;
    for (guint i = parts->len; i-- > 0;) {
        if (g_array_index(parts, IndexPart, i).segment == segment)
            return &g_array_index(parts, IndexPart, i);
    }
    writer->entries++;
    return index_add_part(writer->index, segment);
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

static void note_in_part(IndexWriter *writer, const Chunk *chunk, uint64_t offset)
{
    const ChunkInfo *info = chunk_info(chunk);
    IndexPart *part = find_part(writer, info->segment);
    extend(&part->extent, offset, chunk);
    part->range = range_union(part->range, info->range);
    chunk_counts_add(&part->counts, info);
    if (info->kind == CHUNK_LOSSES)
        note_losses(part, chunk);
    if (info->kind == CHUNK_USAGE)
        part->usage_end_ns = MAX(part->usage_end_ns, info->range.to_ns);
    if (info->kind == CHUNK_USAGE && info->profile == CHUNK_STARTS_KEYFRAME) {
        g_array_append_val(part->keyframes, info->range.from_ns);
        writer->entries++;
    }
}

/* Each segment starts with the run's description again, which a reader needs only once. */
static bool repeats_meta(IndexWriter *writer, Chunk *chunk)
{
    if (chunk_info(chunk)->kind != CHUNK_META)
        return false;
    g_autoptr(Chunk) last = writer->last_meta;
    writer->last_meta = chunk_ref(chunk);
    return last != NULL && chunk_size_bytes(last) == chunk_size_bytes(chunk) &&
           memcmp(chunk_bytes(last) + CHUNK_HEADER_BYTES, chunk_bytes(chunk) + CHUNK_HEADER_BYTES,
                  chunk_size_bytes(chunk) - CHUNK_HEADER_BYTES) == 0;
}

/* A reader needs only the last watermark, so each takes the place of the one before. */
static void note_watermark(IndexWriter *writer, uint64_t offset)
{
    GArray *eager = writer->index->eager;
    if (writer->watermark_entry > 0)
        g_array_remove_index(eager, writer->watermark_entry - 1);
    writer->watermark_entry = g_array_append_val(eager, offset)->len;
}

static void send_index(IndexWriter *writer)
{
    end_page(writer);
    g_autoptr(Chunk) chunk = index_encode(writer->index);
    writer->sink(chunk, writer->user);
    index_free(writer->index);
    writer->index = index_new();
    writer->index->previous_bytes = chunk_size_bytes(chunk);
    writer->entries = writer->summary_bytes = writer->watermark_entry = 0;
}

static bool send(Chunk *chunk, void *user)
{
    IndexWriter *writer = user;
    Index *index = writer->index;
    const ChunkInfo *info = chunk_info(chunk);
    const uint64_t offset = put(writer, chunk);
    if (info->kind == CHUNK_METRICS || index_part_holds(info->kind))
        index->range = range_union(index->range, info->range);

    if (info->kind == CHUNK_METRICS) {
        note_metrics(writer, chunk, offset);
    } else if (index_part_holds(info->kind)) {
        note_in_part(writer, chunk, offset);
    } else if (info->kind == CHUNK_WATERMARK) {
        note_watermark(writer, offset);
    } else if (!repeats_meta(writer, chunk)) {
        g_array_append_val(index->eager, offset);
        writer->entries++;
    }
    if (index->pages->len >= STRETCH_PAGES || index->stretch.size_bytes >= STRETCH_BYTES ||
        writer->entries >= STRETCH_ENTRIES || writer->summary_bytes >= FULL_PAYLOAD_BYTES)
        send_index(writer);
    return true;
}

IndexWriter *index_writer_new(ChunkSink sink, void *user)
{
    IndexWriter *writer = g_new(IndexWriter, 1);
    *writer = (IndexWriter){sink, user, rollup_writer_new(send, writer), index_new()};
    return writer;
}

void index_writer_free(IndexWriter *writer)
{
    rollup_writer_free(writer->rollups);
    index_free(writer->index);
    g_clear_pointer(&writer->page, page_free);
    g_clear_pointer(&writer->last_meta, chunk_unref);
    g_free(writer);
}

void index_writer_add(IndexWriter *writer, Chunk *chunk)
{
    if (chunk_info(chunk)->kind != CHUNK_END) {
        send(chunk, writer);
        rollup_writer_add(writer->rollups, chunk);
        return;
    }
    rollup_writer_finish(writer->rollups);
    if (writer->index->previous_bytes > 0 ||
        writer->index->stretch.size_bytes >= WORTH_INDEXING_BYTES)
        send_index(writer);
    writer->sink(chunk, writer->user);
}

#include "index.h"

#include "page.h"

#define MAX_INDEX_ENTRIES 65536

static void clear_part(gpointer user)
{
    IndexPart *part = user;
    g_array_unref(part->keyframes);
    g_array_unref(part->losses);
}

static void clear_page(gpointer page)
{
    g_bytes_unref(((IndexPage *)page)->summary);
}

Index *index_new(void)
{
    Index *index = g_new0(Index, 1);
    index->eager = g_array_new(false, false, sizeof(uint64_t));
    index->parts = g_array_new(false, false, sizeof(IndexPart));
    index->pages = g_array_new(false, false, sizeof(IndexPage));
    g_array_set_clear_func(index->parts, clear_part);
    g_array_set_clear_func(index->pages, clear_page);
    return index;
}

void index_free(Index *index)
{
    g_array_unref(index->eager);
    g_array_unref(index->parts);
    g_array_unref(index->pages);
    g_free(index);
}

IndexPart *index_add_part(Index *index, uint32_t segment)
{
    const IndexPart part = {segment, .keyframes = g_array_new(false, false, sizeof(uint64_t)),
                            .losses = g_array_new(false, false, sizeof(ProfileLosses))};
    g_array_append_val(index->parts, part);
    return &g_array_index(index->parts, IndexPart, index->parts->len - 1);
}

/* 0 is no time, and any other counts from the start of the index's range, plus one. */
static void put_time(GByteArray *out, const Index *index, uint64_t time_ns)
{
    bytes_put_varint(out, time_ns == 0 ? 0 : time_ns - MIN(time_ns, index->range.from_ns) + 1);
}

static void put_extent(GByteArray *out, FileExtent extent)
{
    bytes_put_varint(out, extent.offset);
    bytes_put_varint(out, extent.size_bytes);
}

static void put_place(GByteArray *out, const Index *index, FileExtent extent, TimeRange range)
{
    put_extent(out, extent);
    put_time(out, index, range.from_ns);
    put_time(out, index, range.to_ns);
}

static void put_part(GByteArray *out, const Index *index, const IndexPart *part)
{
    bytes_put_varint(out, part->segment);
    put_place(out, index, part->extent, part->range);
    bytes_put_varint(out, part->counts.definitions);
    bytes_put_varint(out, part->counts.samples);
    put_time(out, index, part->usage_end_ns);
    bytes_put_varint(out, part->keyframes->len);
    for (guint i = 0; i < part->keyframes->len; i++)
        put_time(out, index, g_array_index(part->keyframes, uint64_t, i));
    bytes_put_varint(out, part->losses->len);
    for (guint i = 0; i < part->losses->len; i++) {
        const ProfileLosses *entry = &g_array_index(part->losses, ProfileLosses, i);
        bytes_put_varint(out, entry->profile);
        bytes_put_varint(out, entry->losses.lost);
        bytes_put_varint(out, entry->losses.throttled);
    }
}

Chunk *index_encode(const Index *index)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    bytes_put_varint(out, index->stretch.size_bytes);
    bytes_put_varint(out, index->previous_bytes);
    bytes_put_varint(out, index->eager->len);
    for (guint i = 0; i < index->eager->len; i++)
        bytes_put_varint(out, g_array_index(index->eager, uint64_t, i) -
                                  (i > 0 ? g_array_index(index->eager, uint64_t, i - 1) : 0));
    ChunkInfo info = {.kind = CHUNK_INDEX, .range = index->range};
    bytes_put_varint(out, index->parts->len);
    for (guint i = 0; i < index->parts->len; i++) {
        put_part(out, index, &g_array_index(index->parts, IndexPart, i));
        info.segment = MAX(info.segment, g_array_index(index->parts, IndexPart, i).segment);
    }
    bytes_put_varint(out, index->pages->len);
    for (guint i = 0; i < index->pages->len; i++) {
        const IndexPage *page = &g_array_index(index->pages, IndexPage, i);
        put_place(out, index, page->extent, page->range);
        bytes_put_varint(out, page->rows);
        put_extent(out, page->copy);
        bytes_put_sized(out, g_bytes_get_data(page->summary, NULL),
                        g_bytes_get_size(page->summary));
    }
    return chunk_encode(info, out);
}

typedef struct {
    Cursor cursor;
    Index *index;
} IndexDecoder;

/* A number past `most` fails the cursor. */
static uint64_t read_up_to(IndexDecoder *in, uint64_t most)
{
    const uint64_t value = cursor_varint(&in->cursor);
    if (value > most)
        cursor_fail(&in->cursor);
    return in->cursor.failed ? 0 : value;
}

static uint64_t read_count(IndexDecoder *in)
{
    return read_up_to(in, MIN(cursor_left(&in->cursor), MAX_INDEX_ENTRIES));
}

static uint64_t read_time(IndexDecoder *in)
{
    const uint64_t code = read_up_to(in, range_length_ns(in->index->range) + 1);
    return code == 0 ? 0 : in->index->range.from_ns + code - 1;
}

static FileExtent read_extent(IndexDecoder *in)
{
    const FileExtent stretch = in->index->stretch;
    const uint64_t offset = read_up_to(in, stretch.size_bytes);
    return (FileExtent){stretch.file, stretch.offset + offset,
                        read_up_to(in, stretch.size_bytes - offset)};
}

static void read_place(IndexDecoder *in, FileExtent *extent, TimeRange *range)
{
    *extent = read_extent(in);
    range->from_ns = read_time(in);
    range->to_ns = read_time(in);
    if (range->to_ns < range->from_ns)
        cursor_fail(&in->cursor);
}

static void read_part(IndexDecoder *in, const Placement *placement)
{
    IndexPart *part =
        index_add_part(in->index, placement->first_segment + (uint32_t)cursor_varint(&in->cursor));
    read_place(in, &part->extent, &part->range);
    part->counts.definitions = cursor_varint(&in->cursor);
    part->counts.samples = cursor_varint(&in->cursor);
    part->usage_end_ns = read_time(in);
    for (uint64_t left = read_count(in); left > 0; left--)
        g_array_append_vals(part->keyframes, &(uint64_t){read_time(in)}, 1);
    for (uint64_t left = read_up_to(in, WRITER_MAX_PROFILES); left > 0; left--) {
        ProfileLosses entry = {(uint8_t)read_up_to(in, WRITER_MAX_PROFILES - 1)};
        entry.losses.lost = cursor_varint(&in->cursor);
        entry.losses.throttled = cursor_varint(&in->cursor);
        g_array_append_val(part->losses, entry);
    }
}

static void read_page(IndexDecoder *in)
{
    IndexPage page;
    read_place(in, &page.extent, &page.range);
    page.rows = (uint32_t)read_up_to(in, PAGE_ROWS + MAX_CHUNK_ROWS);
    if (page.rows == 0 || page.rows > range_length_ns(page.range))
        cursor_fail(&in->cursor);
    page.copy = read_extent(in);
    const size_t size_bytes = read_up_to(in, cursor_left(&in->cursor));
    const void *summary = cursor_take(&in->cursor, size_bytes);
    page.summary = g_bytes_new(summary, summary != NULL ? size_bytes : 0);
    g_array_append_val(in->index->pages, page);
}

static Index *decode(const Chunk *chunk)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    const FileExtent own = chunk_extent(chunk);
    if (own.file == NULL || !chunk_decode(chunk, payload))
        return NULL;
    g_autoptr(Index) index = index_new();
    index->range = chunk_info(chunk)->range;
    IndexDecoder in = {cursor_over(payload->data, payload->len), index};
    const uint64_t stretch_bytes = read_up_to(&in, own.offset);
    index->stretch = (FileExtent){own.file, own.offset - stretch_bytes, stretch_bytes};
    index->previous_bytes = read_up_to(&in, index->stretch.offset);

    uint64_t offset = index->stretch.offset;
    for (uint64_t left = read_count(&in); left > 0; left--) {
        offset += read_up_to(&in, own.offset - offset);
        g_array_append_val(index->eager, offset);
    }
    for (uint64_t left = read_count(&in); left > 0 && !in.cursor.failed; left--)
        read_part(&in, chunk_placement(chunk));
    for (uint64_t left = read_count(&in); left > 0 && !in.cursor.failed; left--)
        read_page(&in);
    return in.cursor.failed ? NULL : g_steal_pointer(&index);
}

const Index *index_of(Chunk *chunk)
{
    if (chunk_decoded(chunk) == NULL) {
        Index *index = decode(chunk);
        if (index == NULL)
            return NULL;
        chunk_keep_decoded(chunk, g_bytes_new_with_free_func(index, sizeof *index,
                                                             (GDestroyNotify)index_free, index));
    }
    return g_bytes_get_data(chunk_decoded(chunk), NULL);
}

#include "drilltop/store/names.h"

#include "drilltop/base/bytes.h"
#include "format.h"

/* Each kind of field has a section of its own, which zstd packs better than whole entries. */
enum {
    STRINGS,
    ENTRIES,
    RANGES,
    LEVELS,
    LINES,
    SECTION_COUNT
};

struct NameBatch {
    uint32_t segment;
    uint32_t last_frame;
    GHashTable *string_ids;
    GByteArray *sections[SECTION_COUNT];
};

NameBatch *name_batch_new(uint32_t segment)
{
    NameBatch *batch = g_new0(NameBatch, 1);
    batch->segment = segment;
    batch->string_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        batch->sections[i] = g_byte_array_new();
    return batch;
}

/* 0 is no string, 1 is the next one of the chunk's list, and n + 2 is its nth again. */
static void put_string(NameBatch *batch, GByteArray *out, const char *text)
{
    guint code = text == NULL ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(batch->string_ids, text));
    if (text != NULL && code == 0) {
        const guint repeat_code = g_hash_table_size(batch->string_ids) + 2;
        g_hash_table_insert(batch->string_ids, g_strdup(text), GUINT_TO_POINTER(repeat_code));
        bytes_put_string(batch->sections[STRINGS], text, MAX_NAME_BYTES);
        code = 1;
    }
    bytes_put_varint(out, code);
}

bool name_batch_add(NameBatch *batch, uint32_t frame, const Naming *naming)
{
    GByteArray *const *sections = batch->sections;
    const uint32_t count = MIN(naming->frame_count, NAMING_MAX_FRAMES);
    bytes_put_varint(sections[ENTRIES], zigzag_encode((uint64_t)frame - batch->last_frame));
    batch->last_frame = frame;
    bytes_put_varint(sections[ENTRIES], naming->state);
    put_string(batch, sections[ENTRIES], naming->module);
    bytes_put_varint(sections[ENTRIES], count);

    bytes_put_varint(sections[RANGES], naming->function_size);
    if (naming->function_size != 0)
        bytes_put_varint(sections[RANGES], naming->function_start);

    for (uint32_t i = 0; i < count; i++) {
        put_string(batch, sections[LEVELS], naming->frames[i].function);
        put_string(batch, sections[LEVELS], naming->frames[i].file);
        bytes_put_varint(sections[LINES], naming->frames[i].line);
    }

    guint size_bytes = 0;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        size_bytes += sections[i]->len;
    return size_bytes < FULL_PAYLOAD_BYTES;
}

Chunk *name_batch_finish(NameBatch *batch)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        bytes_put_sized(out, batch->sections[i]->data, batch->sections[i]->len);
        g_byte_array_unref(batch->sections[i]);
    }
    const ChunkInfo info = {.kind = CHUNK_NAMES, .segment = batch->segment};
    g_hash_table_unref(batch->string_ids);
    g_free(batch);
    return chunk_encode_plain(info, out);
}

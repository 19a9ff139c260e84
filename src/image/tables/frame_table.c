#include "frame_table.h"

#include "cfi_record.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/base/search.h"
#include "drilltop/image/section.h"

#include <dwarf.h>
#include <inttypes.h>

/* Browsers, the largest programs in common use, stay under a quarter of these. */
#define MAX_FUNCTIONS (8 << 20)
#define TABLE_MEMORY_DIVISOR 8
#define MAX_RECORD_BYTES (256 << 10)
/* Most records fit, and so take one read. */
#define FIRST_READ_BYTES 256

/* As .eh_frame_hdr lays it out. */
typedef struct {
    int32_t start; /* from the table's base */
    int32_t fde;   /* plus the table's fde_bias, an offset in the section */
} FdeIndexEntry;

struct FrameTable {
    CfiSection section;
    ElfExtent extent;
    uint8_t *inflated;
    uint64_t base;
    uint64_t fde_bias;
    GArray *index;
};

static FrameTable *table_new(const Image *image, bool is_debug_frame)
{
    FrameTable *table = g_new0(FrameTable, 1);
    table->section = (CfiSection){is_debug_frame, image->layout.word_bytes, 0};
    table->base = image->layout.segments[0].extent.address;
    table->index = g_array_new(false, false, sizeof(FdeIndexEntry));
    return table;
}

void frame_table_free(FrameTable *table)
{
    if (table == NULL)
        return;
    g_array_unref(table->index);
    g_free(table->inflated);
    g_free(table);
}

static bool fits(Image *image, uint64_t size_bytes)
{
    const uint64_t limit_bytes = memory_share(ELF_SECTION_MAX_BYTES, TABLE_MEMORY_DIVISOR);
    if (size_bytes > limit_bytes)
        image_add_notice(image,
                         "its unwind tables take more than the %" PRIu64
                         " MiB allowed, so its stacks rely on frame pointers",
                         limit_bytes >> 20);
    return size_bytes <= limit_bytes;
}

/* Every linker writes the same encodings; for any others the section itself is scanned. */
static bool read_linker_index(FrameTable *table, Image *image)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const ElfExtent extent = image->layout.eh_frame_hdr;
    struct {
        uint8_t encodings[4];
        int32_t eh_frame;
        uint32_t count;
    } header;
    if (extent.size_bytes < sizeof header ||
        !image_read_file(image, &header, sizeof header, extent.offset) ||
        memcmp(header.encodings, usual, sizeof usual) != 0 || header.count == 0 ||
        header.count >
            MIN(MAX_FUNCTIONS, (extent.size_bytes - sizeof header) / sizeof(FdeIndexEntry)) ||
        !fits(image, header.count * sizeof(FdeIndexEntry)))
        return false;
    g_autoptr(GArray) index = g_array_new(false, false, sizeof(FdeIndexEntry));
    g_array_set_size(index, header.count);
    if (!image_read_file(image, index->data, header.count * sizeof(FdeIndexEntry),
                         extent.offset + sizeof header))
        return false;
    g_array_unref(table->index);
    table->index = g_steal_pointer(&index);
    table->section.address = extent.address + sizeof usual + (uint64_t)header.eh_frame;
    table->extent = layout_extent_from(&image->layout, table->section.address);
    table->base = extent.address;
    table->fde_bias = extent.address - table->section.address;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const FdeIndexEntry *a = left;
    const FdeIndexEntry *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* CIEs are a few dozen bytes long; the limit keeps a malformed one from making scans quadratic. */
static uint8_t encoding_at(const FrameTable *table, Cursor section, uint64_t cie_offset)
{
    CfiRecord cie;
    cursor_take(&section, cie_offset);
    const Cursor bytes = cursor_slice(&section, MIN(cursor_left(&section), FIRST_READ_BYTES));
    if (!cfi_record_read(&table->section, cie_offset, bytes, &cie))
        return DW_EH_PE_omit;
    return cfi_read_cie(&table->section, &cie, bytes).encoding;
}

static void scan(FrameTable *table, Image *image, const uint8_t *bytes)
{
    const Cursor section = cursor_over(bytes, table->extent.size_bytes);
    for (Cursor rest = section; cursor_left(&rest) > 0 && table->index->len < MAX_FUNCTIONS;) {
        const uint64_t offset = (uint64_t)(rest.at - section.at);
        CfiRecord record;
        if (!cfi_record_read(&table->section, offset, rest, &record)) {
            /* Partial links leave terminators in the middle. */
            if (cursor_u32(&rest) != 0)
                break;
            continue;
        }
        const Cursor body = cursor_slice(&rest, record.size_bytes);
        if (record.is_cie)
            continue;
        const AddressRange range = cfi_covered_range(
            &table->section, offset, &record, body, encoding_at(table, section, record.cie_offset));
        /* Functions that the linker dropped are left at address 0. */
        if (range.start != 0 && range.start < range.end && range.start - table->base <= INT32_MAX) {
            const FdeIndexEntry entry = {(int32_t)(range.start - table->base), (int32_t)offset};
            g_array_append_val(table->index, entry);
        }
    }
    if (table->index->len == MAX_FUNCTIONS)
        image_add_notice(image, "only the first %d functions of its unwind tables are used",
                         MAX_FUNCTIONS);
    g_array_sort(table->index, compare_starts);
}

static void scan_file(FrameTable *table, Image *image, ElfExtent extent)
{
    if (extent.size_bytes == 0 || !fits(image, extent.size_bytes))
        return;
    table->extent = extent;
    table->section.address = extent.address;
    g_autofree uint8_t *bytes = g_try_malloc(extent.size_bytes);
    if (bytes != NULL && image_read_file(image, bytes, extent.size_bytes, extent.offset))
        scan(table, image, bytes);
}

FrameTable *frame_table_read_eh(Image *image)
{
    FrameTable *table = table_new(image, false);
    if (!read_linker_index(table, image))
        scan_file(table, image, image->layout.eh_frame);
    return table;
}

static void scan_in_memory(FrameTable *table, Image *image, const ElfFile *file,
                           DebugSection section)
{
    GBytes *bytes =
        fits(image, debug_section_peak_bytes(section)) ? debug_section_read(file, section) : NULL;
    if (bytes == NULL)
        return;
    size_t size_bytes;
    table->inflated = g_bytes_unref_to_data(bytes, &size_bytes);
    table->extent.size_bytes = size_bytes;
    scan(table, image, table->inflated);
}

FrameTable *frame_table_read_debug(Image *image)
{
    FrameTable *table = table_new(image, true);
    g_autoptr(ElfFile) file = image->layout.has_debug_frame ? image_open_elf(image) : NULL;
    if (file == NULL)
        return table;
    const DebugSection section = debug_section_find(file, "frame");
    if (section.compression == COMPRESSION_NONE)
        scan_file(table, image, (ElfExtent){0, section.offset, section.size_bytes});
    else
        scan_in_memory(table, image, file, section);
    return table;
}

FrameTable *frame_table_read_separate(Image *image, const ElfFile *file)
{
    FrameTable *table = table_new(image, true);
    if (file != NULL)
        scan_in_memory(table, image, file, debug_section_find(file, "frame"));
    return table;
}

static const FdeIndexEntry *last_starting_by(const FrameTable *table, uint64_t address)
{
    if (table == NULL)
        return NULL;
    const FdeIndexEntry *index = (const FdeIndexEntry *)table->index->data;
    const int64_t wanted = (int64_t)(address - table->base);
    const guint after = SEARCH_FIRST(i, 0, table->index->len, index[i].start > wanted);
    return after > 0 ? &index[after - 1] : NULL;
}

bool frame_table_starts_in(const FrameTable *table, AddressRange range)
{
    const FdeIndexEntry *entry = last_starting_by(table, range.end - 1);
    return entry != NULL && address_range_holds(range, table->base + (uint64_t)entry->start);
}

static bool append_bytes(const FrameTable *table, Image *image, uint64_t offset,
                         uint64_t size_bytes, GByteArray *out)
{
    if (offset >= table->extent.size_bytes || size_bytes > table->extent.size_bytes - offset)
        return false;
    const guint at = out->len;
    g_byte_array_set_size(out, at + (guint)size_bytes);
    if (table->inflated == NULL)
        return image_read_file(image, out->data + at, size_bytes, table->extent.offset + offset);
    memcpy(out->data + at, table->inflated + offset, size_bytes);
    return true;
}

static bool append_record(const FrameTable *table, Image *image, uint64_t offset, GByteArray *out,
                          CfiRecord *record)
{
    const guint at = out->len;
    const uint64_t first_bytes = MIN(FIRST_READ_BYTES, table->extent.size_bytes - offset);
    if (!append_bytes(table, image, offset, first_bytes, out) ||
        !cfi_record_read(&table->section, offset, cursor_over(out->data + at, first_bytes),
                         record) ||
        record->size_bytes > MAX_RECORD_BYTES)
        return false;
    if (record->size_bytes > first_bytes)
        return append_bytes(table, image, offset + first_bytes, record->size_bytes - first_bytes,
                            out);
    g_byte_array_set_size(out, at + (guint)record->size_bytes);
    return true;
}

/* The two kinds of section differ only in their ids, which are rewritten for the new layout. */
static void join_records(GByteArray *section, const CfiRecord *cie, const GByteArray *fde_bytes,
                         const CfiRecord *fde)
{
    const guint body = (guint)fde->id_offset + fde->id_bytes;
    memset(section->data + cie->id_offset, 0, cie->id_bytes);
    g_byte_array_append(section, fde_bytes->data, fde->id_offset);
    bytes_put_uint(section, section->len, fde->id_bytes);
    g_byte_array_append(section, fde_bytes->data + body, fde_bytes->len - body);
}

bool frame_table_find(const FrameTable *table, Image *image, uint64_t address,
                      FrameDescription *entry)
{
    const FdeIndexEntry *found = last_starting_by(table, address);
    if (found == NULL)
        return false;
    const uint64_t offset = table->fde_bias + (uint64_t)found->fde;
    g_autoptr(GByteArray) fde_bytes = g_byte_array_sized_new(FIRST_READ_BYTES);
    g_autoptr(GByteArray) section = g_byte_array_sized_new(2 * FIRST_READ_BYTES);
    CfiRecord fde;
    CfiRecord cie;
    if (!append_record(table, image, offset, fde_bytes, &fde) ||
        !append_record(table, image, fde.cie_offset, section, &cie))
        return false;
    const Cie common =
        cfi_read_cie(&table->section, &cie, cursor_over(section->data, section->len));
    const Cursor bytes = cursor_over(fde_bytes->data, fde_bytes->len);
    const AddressRange range =
        cfi_covered_range(&table->section, offset, &fde, bytes, common.encoding);
    if (!address_range_holds(range, address) || !cfi_is_safe(&table->section, common, &fde, bytes))
        return false;
    join_records(section, &cie, fde_bytes, &fde);
    /* The FDE must keep its address, because its start address is stored relative to it. */
    *entry = (FrameDescription){range, g_steal_pointer(&section),
                                table->section.address + offset - cie.size_bytes};
    return true;
}

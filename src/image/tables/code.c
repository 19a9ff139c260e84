/* Loads each of an image's tables on first use, and asks them in turn. */
#include "drilltop/image/code.h"

#include "drilltop/base/lock.h"
#include "frame_table.h"
#include "go_table.h"

/* The dynamic linker's entry goes on to run constructors; a program's only calls into libc. */
#define LOADER_ENTRY_BYTES 96
#define PROGRAM_ENTRY_BYTES 48

/* Each is NULL until it is first needed. */
struct ImageTables {
    FrameTable *eh_frame;
    FrameTable *debug_frame;
    FrameTable *separate_frame; /* the .debug_frame of the image's debug file */
    GoTable *go;
};

static void free_tables(ImageTables *tables)
{
    frame_table_free(tables->eh_frame);
    frame_table_free(tables->debug_frame);
    frame_table_free(tables->separate_frame);
    g_free(tables->go);
    g_free(tables);
}

/* Call it with tables_lock held. */
static ImageTables *tables_of(Image *image)
{
    if (image->tables == NULL) {
        image->tables = g_new0(ImageTables, 1);
        image->free_tables = free_tables;
    }
    return image->tables;
}

uint16_t image_machine(const Image *image)
{
    return image->layout.machine;
}

size_t image_read(Image *image, uint64_t address, void *bytes, size_t size_bytes)
{
    const ElfExtent extent = layout_extent_from(&image->layout, address);
    size_bytes = MIN(size_bytes, extent.size_bytes);
    return size_bytes > 0 && image_read_file(image, bytes, size_bytes, extent.offset) ? size_bytes
                                                                                      : 0;
}

/*
 * Tables never change once read, so only the reading needs the lock. NULL while the file is out of
 * reach.
 */
static const FrameTable *frame_table_of(Image *image, bool is_debug_frame)
{
    LOCK_SCOPE(&image->tables_lock);
    FrameTable **table =
        is_debug_frame ? &tables_of(image)->debug_frame : &tables_of(image)->eh_frame;
    if (*table == NULL) {
        const uint32_t missed = image->missed_reads;
        *table = is_debug_frame ? frame_table_read_debug(image) : frame_table_read_eh(image);
        if (image->missed_reads != missed)
            g_clear_pointer(table, frame_table_free);
    }
    return *table;
}

static const FrameTable *separate_table_of(Image *image)
{
    LOCK_SCOPE(&image->tables_lock);
    return tables_of(image)->separate_frame;
}

bool image_frame_description(Image *image, uint64_t address, FrameDescription *entry)
{
    return frame_table_find(frame_table_of(image, false), image, address, entry) ||
           frame_table_find(frame_table_of(image, true), image, address, entry) ||
           frame_table_find(separate_table_of(image), image, address, entry);
}

bool image_add_debug_frames(Image *image, const FileSearch *search)
{
    if (search->find_debug_file == NULL || image->module.kind != MODULE_FILE ||
        image->layout.has_debug_frame || separate_table_of(image) != NULL)
        return false;
    const uint32_t missed = image->missed_reads;
    g_autoptr(ElfFile) file = search->find_debug_file(image, search->user);
    if (file == NULL && image->missed_reads != missed)
        return false;
    FrameTable *table = frame_table_read_separate(image, file);
    LOCK_SCOPE(&image->tables_lock);
    tables_of(image)->separate_frame = table;
    return true;
}

void frame_description_clear(FrameDescription *entry)
{
    g_clear_pointer(&entry->section, g_byte_array_unref);
}

static const GoTable *go_table_of(Image *image)
{
    LOCK_SCOPE(&image->tables_lock);
    GoTable **table = &tables_of(image)->go;
    if (*table == NULL) {
        const uint32_t missed = image->missed_reads;
        *table = go_table_read(image);
        if (image->missed_reads != missed)
            g_clear_pointer(table, g_free);
    }
    return *table;
}

bool image_go_frame(Image *image, uint64_t address, GoFrame *frame)
{
    const GoTable *table = go_table_of(image);
    return table != NULL && go_table_find(table, image, address, frame);
}

char *image_go_function(Image *image, uint64_t address, AddressRange *range)
{
    const GoTable *table = go_table_of(image);
    return table != NULL ? go_table_name(table, image, address, range) : NULL;
}

bool image_function_range(Image *image, uint64_t address, AddressRange *range)
{
    GoFrame frame;
    g_auto(FrameDescription) entry = {0};
    if (image_go_frame(image, address, &frame))
        *range = frame.function;
    else if (image_frame_description(image, address, &entry))
        *range = entry.range;
    else
        return false;
    return true;
}

bool image_is_entry(Image *image, uint64_t address)
{
    const ElfLayout *layout = &image->layout;
    const bool is_loader = !layout->has_interpreter && layout->segments[0].extent.address == 0;
    const uint64_t size_bytes = is_loader ? LOADER_ENTRY_BYTES : PROGRAM_ENTRY_BYTES;
    return layout->entry != 0 && address - layout->entry < size_bytes &&
           !frame_table_starts_in(frame_table_of(image, false),
                                  (AddressRange){layout->entry, address + 1});
}

bool image_is_stub(const Image *image, uint64_t address)
{
    for (size_t i = 0; i < LAYOUT_STUB_SECTIONS; i++) {
        if (address - image->layout.stubs[i].address < image->layout.stubs[i].size_bytes)
            return true;
    }
    return false;
}

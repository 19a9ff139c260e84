#include "layout.h"

#include "drilltop/base/cursor.h"

#include <gelf.h>

ElfExtent layout_section(const ElfFile *file, const char *name)
{
    GElf_Shdr header;
    if (gelf_getshdr(elf_file_section(file, name), &header) == NULL)
        return (ElfExtent){0};
    return (ElfExtent){header.sh_addr, header.sh_offset, header.sh_size};
}

static bool needs_libraries(const ElfFile *file, ElfExtent dynamic, size_t word_bytes)
{
    uint8_t bytes[1024];
    const size_t size_bytes = MIN(dynamic.size_bytes, sizeof bytes);
    if (!file_read_at(file->fd, bytes, size_bytes, dynamic.offset))
        return false;
    for (Cursor cursor = cursor_over(bytes, size_bytes); cursor_left(&cursor) > 0;) {
        if (cursor_uint(&cursor, word_bytes) == DT_NEEDED)
            return true;
        cursor_take(&cursor, word_bytes);
    }
    return false;
}

static void read_segments(ElfLayout *layout, const ElfFile *file)
{
    ElfExtent dynamic = {0};
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header) != NULL; i++) {
        const ElfExtent extent = {header.p_vaddr, header.p_offset, header.p_filesz};
        if (header.p_type == PT_LOAD && layout->segment_count < LAYOUT_MAX_SEGMENTS)
            layout->segments[layout->segment_count++] =
                (ElfSegment){extent, header.p_flags & PF_X, header.p_memsz};
        else if (header.p_type == PT_GNU_EH_FRAME)
            layout->eh_frame_hdr = extent;
        else if (header.p_type == PT_INTERP)
            layout->has_interpreter = true;
        else if (header.p_type == PT_DYNAMIC)
            dynamic = extent;
    }
    /* Older linkers give every library an entry point, at whatever comes first in .text. */
    if (!layout->has_interpreter && needs_libraries(file, dynamic, layout->word_bytes))
        layout->entry = 0;
}

void layout_read(ElfLayout *layout, const ElfFile *file)
{
    static const char *const stubs[LAYOUT_STUB_SECTIONS] = {".plt", ".plt.got", ".plt.sec",
                                                            ".iplt"};
    GElf_Ehdr header = {0};
    gelf_getehdr(file->elf, &header);
    *layout = (ElfLayout){
        .machine = header.e_machine,
        .word_bytes = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
        .entry = header.e_entry,
        .eh_frame = layout_section(file, ".eh_frame"),
        .is_go = elf_file_section(file, ".noptrdata") != NULL,
        .text = layout_section(file, ".text"),
        .has_debug_frame = elf_file_section(file, ".debug_frame") != NULL ||
                           elf_file_section(file, ".zdebug_frame") != NULL,
    };
    for (size_t i = 0; i < LAYOUT_STUB_SECTIONS; i++)
        layout->stubs[i] = layout_section(file, stubs[i]);
    read_segments(layout, file);
}

const ElfSegment *layout_segment_at(const ElfLayout *layout, uint64_t address)
{
    for (size_t i = 0; i < layout->segment_count; i++)
        if (address - layout->segments[i].extent.address < layout->segments[i].memory_bytes)
            return &layout->segments[i];
    return NULL;
}

ElfExtent layout_extent_from(const ElfLayout *layout, uint64_t address)
{
    const ElfSegment *segment = layout_segment_at(layout, address);
    const ElfExtent whole = segment != NULL ? segment->extent : (ElfExtent){0};
    const uint64_t skipped = address - whole.address;
    if (skipped >= whole.size_bytes)
        return (ElfExtent){0};
    return (ElfExtent){address, whole.offset + skipped, whole.size_bytes - skipped};
}

/* With lld and mold, segments can share a page of the file. The executable one is preferred. */
uint64_t layout_displacement(const ElfLayout *layout, uint64_t offset, uint64_t size_bytes)
{
    uint64_t displacement = 0;
    uint64_t best = 0;
    for (size_t i = 0; i < layout->segment_count; i++) {
        const ElfSegment *segment = &layout->segments[i];
        const uint64_t from = MAX(offset, segment->extent.offset);
        const uint64_t to =
            MIN(offset + size_bytes, segment->extent.offset + segment->extent.size_bytes);
        const uint64_t score = from >= to ? 0 : (to - from) | (uint64_t)segment->executable << 63;
        if (score > best) {
            best = score;
            displacement = segment->extent.address - segment->extent.offset;
        }
    }
    return displacement;
}

/* Some linkers put constants in the code's segment, where they follow .text and a short .fini. */
ElfPart layout_part_at(const ElfLayout *layout, uint64_t address)
{
    const ElfSegment *segment = layout_segment_at(layout, address);
    if (segment == NULL)
        return ELF_OUTSIDE;
    if (address - segment->extent.address >= segment->extent.size_bytes)
        return ELF_ZEROED;
    const ElfExtent text = layout->text;
    const bool past_text = text.size_bytes > 0 && address >= text.address + text.size_bytes;
    return segment->executable && !past_text ? ELF_CODE : ELF_DATA;
}

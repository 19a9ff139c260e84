#include "drilltop/image/section.h"

#include <gelf.h>
#include <zlib.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which <elf.h> has only from glibc 2.37 on. */
#define COMPRESS_ZSTD 2
/* Sizes are cut to this, so that sums of them cannot overflow. */
#define MAX_CLAIMED_BYTES (UINT64_C(1) << 48)

/* Reads an Elf32_Chdr or Elf64_Chdr, or GNU's "ZLIB" and big-endian size. */
static DebugSection read_compression(const ElfFile *file, const GElf_Shdr *header,
                                     bool is_gnu_style)
{
    const size_t word_bytes = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
    const size_t header_bytes = is_gnu_style ? 12 : 3 * word_bytes;
    uint8_t bytes[sizeof(Elf64_Chdr)];
    if (header->sh_size < header_bytes ||
        !file_read_at(file->fd, bytes, header_bytes, header->sh_offset))
        return (DebugSection){0};
    Cursor cursor = cursor_over(bytes, header_bytes);
    DebugSection section = {COMPRESSION_ZLIB, header->sh_offset + header_bytes,
                            header->sh_size - header_bytes, 0};
    if (is_gnu_style) {
        cursor_take(&cursor, 4);
        section.size_bytes = be64toh(cursor_u64(&cursor));
        return section;
    }
    const uint32_t type = (uint32_t)cursor_uint(&cursor, word_bytes);
    if (type != ELFCOMPRESS_ZLIB)
        section.compression = type == COMPRESS_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_UNKNOWN;
    section.size_bytes = cursor_uint(&cursor, word_bytes);
    return section;
}

DebugSection debug_section_find(const ElfFile *file, const char *name)
{
    g_autofree char *usual_name = g_strconcat(".debug_", name, NULL);
    g_autofree char *gnu_name = g_strconcat(".zdebug_", name, NULL);
    Elf_Scn *usual = elf_file_section(file, usual_name);
    GElf_Shdr header;
    if (gelf_getshdr(usual != NULL ? usual : elf_file_section(file, gnu_name), &header) == NULL)
        return (DebugSection){0};
    DebugSection section = {COMPRESSION_NONE, header.sh_offset, header.sh_size, header.sh_size};
    if (usual == NULL || (header.sh_flags & SHF_COMPRESSED) != 0)
        section = read_compression(file, &header, usual == NULL);
    section.stored_bytes = MIN(section.stored_bytes, MAX_CLAIMED_BYTES);
    section.size_bytes = MIN(section.size_bytes, MAX_CLAIMED_BYTES);
    return section;
}

uint64_t debug_section_peak_bytes(DebugSection section)
{
    return section.size_bytes +
           (section.compression != COMPRESSION_NONE ? section.stored_bytes : 0);
}

static bool unpack(DebugSection section, const uint8_t *stored, uint8_t *bytes)
{
    if (section.compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(bytes, section.size_bytes, stored, section.stored_bytes) ==
               section.size_bytes;
    uLongf size_bytes = section.size_bytes;
    return uncompress(bytes, &size_bytes, stored, section.stored_bytes) == Z_OK &&
           size_bytes == section.size_bytes;
}

GBytes *debug_section_read(const ElfFile *file, DebugSection section)
{
    if (section.size_bytes == 0 || section.compression == COMPRESSION_UNKNOWN)
        return NULL;
    g_autofree uint8_t *stored = g_try_malloc(section.stored_bytes);
    if (stored == NULL || !file_read_at(file->fd, stored, section.stored_bytes, section.offset))
        return NULL;
    if (section.compression == COMPRESSION_NONE)
        return g_bytes_new_take(g_steal_pointer(&stored), section.size_bytes);
    g_autofree uint8_t *bytes = g_try_malloc(section.size_bytes);
    if (bytes == NULL || !unpack(section, stored, bytes))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), section.size_bytes);
}

/* Opens untrusted ELF files with libelf, and reads their sections and build ids. */
#include "drilltop/image/file.h"

#include <gelf.h>
#include <unistd.h>

#define MAX_SECTION_NAME_BYTES (4 << 20)
#define MAX_NOTE_BYTES 4096
#define MAX_NOTE_AREAS 32

/*
 * Extended numbering lets a sparse file make libelf allocate for billions of sections. Only object
 * files have a use for it, and those are never mapped.
 */
static bool has_plain_header(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!file_read_at(fd, &header, sizeof header, 0) || memcmp(&header, ELFMAG, SELFMAG) != 0 ||
        header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
        return (header.narrow.e_shnum != 0 || header.narrow.e_shoff == 0) &&
               header.narrow.e_phnum != PN_XNUM;
    return (header.wide.e_shnum != 0 || header.wide.e_shoff == 0) && header.wide.e_phnum != PN_XNUM;
}

static void *start_libelf(G_GNUC_UNUSED void *unused)
{
    elf_version(EV_CURRENT);
    return NULL;
}

ElfFile *elf_file_new(int fd)
{
    static GOnce started = G_ONCE_INIT;
    if (fd < 0)
        return NULL;
    g_once(&started, start_libelf, NULL);
    g_autoptr(ElfFile) file = g_new(ElfFile, 1);
    *file = (ElfFile){has_plain_header(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL, fd};
    return elf_kind(file->elf) == ELF_K_ELF ? g_steal_pointer(&file) : NULL;
}

void elf_file_free(ElfFile *file)
{
    if (file == NULL)
        return;
    elf_end(file->elf);
    close(file->fd);
    g_free(file);
}

char *file_format_build_id(const uint8_t *bytes, size_t size_bytes)
{
    GString *text = g_string_sized_new(2 * size_bytes);
    for (size_t i = 0; i < size_bytes; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, false);
}

char *elf_notes_build_id(Cursor notes, uint64_t alignment)
{
    const uint64_t mask = alignment == 8 ? 7 : 3;
    for (const uint8_t *start = notes.at; cursor_left(&notes) > 0;) {
        const uint32_t name_bytes = cursor_u32(&notes);
        const uint32_t value_bytes = cursor_u32(&notes);
        const uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, name_bytes);
        cursor_take(&notes, (uint64_t)(start - notes.at) & mask);
        const uint8_t *value = cursor_take(&notes, value_bytes);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_bytes == sizeof "GNU" &&
            memcmp(name, "GNU", sizeof "GNU") == 0)
            return file_format_build_id(value, value_bytes);
        cursor_take(&notes, (uint64_t)(start - notes.at) & mask);
    }
    return NULL;
}

static char *build_id_in_notes(int fd, uint64_t offset, uint64_t size_bytes, uint64_t alignment)
{
    uint8_t notes[MAX_NOTE_BYTES];
    size_bytes = MIN(size_bytes, sizeof notes);
    return file_read_at(fd, notes, size_bytes, offset)
               ? elf_notes_build_id(cursor_over(notes, size_bytes), alignment)
               : NULL;
}

char *elf_file_build_id(const ElfFile *file)
{
    char *id = NULL;
    uint32_t areas = 0;
    /* Sections come first, because a debug file's program headers describe another file. */
    for (Elf_Scn *section = elf_nextscn(file->elf, NULL); section != NULL && id == NULL;
         section = elf_nextscn(file->elf, section)) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != NULL && header.sh_type == SHT_NOTE &&
            areas++ < MAX_NOTE_AREAS)
            id = build_id_in_notes(file->fd, header.sh_offset, header.sh_size, header.sh_addralign);
    }
    GElf_Phdr segment;
    for (int i = 0; id == NULL && gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_NOTE && areas++ < MAX_NOTE_AREAS)
            id = build_id_in_notes(file->fd, segment.p_offset, segment.p_filesz, segment.p_align);
    }
    return id != NULL ? id : g_strdup("");
}

Elf_Scn *elf_file_section(const ElfFile *file, const char *name)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(file->elf, &names) != 0 ||
        gelf_getshdr(elf_getscn(file->elf, names), &header) == NULL ||
        header.sh_size > MAX_SECTION_NAME_BYTES || (header.sh_flags & SHF_COMPRESSED) != 0)
        return NULL;
    for (Elf_Scn *section = elf_nextscn(file->elf, NULL); section != NULL;
         section = elf_nextscn(file->elf, section)) {
        if (gelf_getshdr(section, &header) != NULL && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_has_dwarf(const ElfFile *file)
{
    return elf_file_section(file, ".debug_info") != NULL ||
           elf_file_section(file, ".zdebug_info") != NULL;
}

Elf_Data *elf_section_read(Elf_Scn *section)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == NULL || header.sh_size > ELF_SECTION_MAX_BYTES)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data != NULL && data->d_buf != NULL ? data : NULL;
}

Cursor elf_section_cursor(Elf_Scn *section)
{
    const Elf_Data *data = elf_section_read(section);
    return data != NULL ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

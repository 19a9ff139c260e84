/*
 * Opens files whose names came from other processes. Only regular files are ever opened, so no
 * device is touched and no FIFO blocks. Read them with read or pread and never through mmap, where
 * a file that shrinks raises SIGBUS. Every function here may be called from any thread.
 */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/base/cursor.h"

#define FILE_OWN_ROOT (-1)
/* No one section is read into memory if it is larger than this. */
#define ELF_SECTION_MAX_BYTES (256 << 20)

/*
 * A read-only descriptor, or -1 with errno set. `root_fd` is FILE_OWN_ROOT, or a folder that
 * neither the path nor its links can leave.
 */
int file_open_regular(int root_fd, const char *path);

/* The same, but the last part of the path may not be a link. */
int file_open_nofollow(int root_fd, const char *path);

/* Opens for reading the regular file that an O_PATH descriptor names. */
int file_open_pinned(int pinned_fd);

/* Fails unless all of the bytes are there. */
bool file_read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset);

/* A libelf handle, for one thread at a time. It reads on demand and keeps what it has read. */
typedef struct {
    Elf *elf;
    int fd;
} ElfFile;

/* Takes over `fd`, which may be -1. NULL unless it is an ELF file with headers of a sane size. */
ElfFile *elf_file_new(int fd);
void elf_file_free(ElfFile *file);

/* Lower-case hex. The result belongs to the caller. */
char *file_format_build_id(const uint8_t *bytes, size_t size_bytes);

/* The same for the build id among ELF notes; NULL where there is none. */
char *elf_notes_build_id(Cursor notes, uint64_t alignment);

/* Lower-case hex, or "". The result belongs to the caller. */
char *elf_file_build_id(const ElfFile *file);

/* The first section of that name with contents in the file, or NULL. */
Elf_Scn *elf_file_section(const ElfFile *file, const char *name);

bool elf_file_has_dwarf(const ElfFile *file);

/* These take a NULL section too. The contents last as long as the file, and may be NULL. */
Elf_Data *elf_section_read(Elf_Scn *section);
/* The same as a cursor, which is empty where they cannot be read. */
Cursor elf_section_cursor(Elf_Scn *section);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

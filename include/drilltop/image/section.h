/* DWARF sections, plain or compressed with zlib or zstd. libelf reads zstd only from 0.189 on. */
#pragma once

#include "drilltop/image/file.h"

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_ZSTD,
    COMPRESSION_UNKNOWN,
} SectionCompression;

typedef struct {
    SectionCompression compression;
    uint64_t offset; /* in the file, past any header of the compression */
    uint64_t stored_bytes;
    uint64_t size_bytes; /* once unpacked, by the file's own claim; 0 where there is no section */
} DebugSection;

/* Finds ".debug_NAME" or GNU's older ".zdebug_NAME". It reads only headers. */
DebugSection debug_section_find(const ElfFile *file, const char *name);

/* The most memory that debug_section_read holds at once. */
uint64_t debug_section_peak_bytes(DebugSection section);

/* The unpacked contents, writable and the caller's; NULL where they are absent or damaged. */
GBytes *debug_section_read(const ElfFile *file, DebugSection section);

/* The segments and sections of an ELF file that an image remembers from its headers. */
#pragma once

#include "drilltop/image/image.h"

#define LAYOUT_MAX_SEGMENTS 16
#define LAYOUT_STUB_SECTIONS 4

/* A stretch of the file. Its size is 0 where the file has no such part. */
typedef struct {
    uint64_t address;
    uint64_t offset;
    uint64_t size_bytes;
} ElfExtent;

typedef struct {
    ElfExtent extent;
    bool executable;
    uint64_t memory_bytes;
} ElfSegment;

typedef struct {
    uint16_t machine;
    uint8_t word_bytes;
    uint64_t entry; /* 0 unless a process can start there */
    bool has_interpreter;
    ElfSegment segments[LAYOUT_MAX_SEGMENTS];
    size_t segment_count;
    ElfExtent eh_frame_hdr;
    ElfExtent eh_frame;
    bool is_go;
    ElfExtent text;
    ElfExtent stubs[LAYOUT_STUB_SECTIONS];
    bool has_debug_frame;
} ElfLayout;

void layout_read(ElfLayout *layout, const ElfFile *file);

/* Empty where the file has no section of that name. */
ElfExtent layout_section(const ElfFile *file, const char *name);

/* The loaded segment that holds the address, or NULL. */
const ElfSegment *layout_segment_at(const ElfLayout *layout, uint64_t address);
/* The bytes of the file from `address` to the end of its segment. */
ElfExtent layout_extent_from(const ElfLayout *layout, uint64_t address);

/* What to add to a file offset to get an address, in a mapping of this part of the file. */
uint64_t layout_displacement(const ElfLayout *layout, uint64_t offset, uint64_t size_bytes);

typedef enum {
    ELF_OUTSIDE,
    ELF_CODE,
    ELF_DATA,
    ELF_ZEROED, /* .bss, which the file does not hold */
} ElfPart;

ElfPart layout_part_at(const ElfLayout *layout, uint64_t address);

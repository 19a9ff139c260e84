/*
 * An ELF image's machine code and unwind tables. The tables are the DWARF call frame information
 * (CFI) in .eh_frame and .debug_frame, and Go's function table. In CFI, an FDE describes one
 * function, and a CIE holds what several FDEs share.
 *
 * Each table is indexed on first use. Its entries stay in the file and are read one function at a
 * time, so a large program costs little memory. Addresses are the file's own. Any thread may call
 * these functions.
 */
#pragma once

#include "drilltop/image/image.h"

/* The ELF header's e_machine, or EM_NONE. */
uint16_t image_machine(const Image *image);

/* Reads up to `size_bytes` of one segment from the file, and returns how many there were. */
size_t image_read(Image *image, uint64_t address, void *bytes, size_t size_bytes);

/* Whether the address is in the few instructions where the kernel starts a process. */
bool image_is_entry(Image *image, uint64_t address);

/* Whether the address is in a section of PLT stubs. */
bool image_is_stub(const Image *image, uint64_t address);

/* One function's call frame information, as an .eh_frame section of one CIE and one FDE. */
typedef struct {
    AddressRange range;
    GByteArray *section;
    uint64_t section_address;
} FrameDescription;

/* Looks in .eh_frame, then in .debug_frame. `entry` starts out as zeros. */
bool image_frame_description(Image *image, uint64_t address, FrameDescription *entry);
/*
 * Makes image_frame_description also look in the .debug_frame of the image's debug file. It
 * searches once for each image, and returns true if this call did the search.
 */
bool image_add_debug_frames(Image *image, const FileSearch *search);
void frame_description_clear(FrameDescription *entry);

/* What Go's own function table, which stripping leaves, says about an address. */
typedef struct {
    AddressRange function;
    AddressRange row;     /* the addresses that share `frame_bytes` */
    uint32_t frame_bytes; /* how far the stack pointer has moved since the function's entry */
    bool is_outermost;
    bool switches_stack;
    char assembly_name[32]; /* "" unless it is written in assembly */
} GoFrame;

/* For Go 1.18 and later. */
bool image_go_frame(Image *image, uint64_t address, GoFrame *frame);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FrameDescription, frame_description_clear)

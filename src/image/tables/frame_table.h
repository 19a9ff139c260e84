/*
 * A sorted index of an .eh_frame or .debug_frame section, at eight bytes a function. The entries
 * themselves stay in the file, unless the section is compressed.
 */
#pragma once

#include "../private.h"
#include "drilltop/image/code.h"

typedef struct FrameTable FrameTable;

/* These give an empty table where the image has no usable section. */
FrameTable *frame_table_read_eh(Image *image);
FrameTable *frame_table_read_debug(Image *image);
/* The .debug_frame of a debug file, which may be NULL. It is kept in memory. */
FrameTable *frame_table_read_separate(Image *image, const ElfFile *file);
void frame_table_free(FrameTable *table);

/* This and the next take a NULL table too. */
bool frame_table_find(const FrameTable *table, Image *image, uint64_t address,
                      FrameDescription *entry);

/* Whether a function starts inside the range. */
bool frame_table_starts_in(const FrameTable *table, AddressRange range);

/*
 * A sorted index of an .eh_frame or .debug_frame section, at eight bytes a function. The entries
 * themselves stay in the file, unless the section is compressed.
 */
#pragma once

#include "drilltop/image/code.h"
#include "private.h"

/* These give an empty table where the image has no usable section. */
FrameTable *frame_table_read_eh(Image *image);
FrameTable *frame_table_read_debug(Image *image);
void frame_table_free(FrameTable *table);

bool frame_table_find(const FrameTable *table, Image *image, uint64_t address, FrameEntry *entry);

/* Whether a function starts inside the range. */
bool frame_table_starts_in(const FrameTable *table, AddressRange range);

/*
 * Reads function names and frame sizes from .gopclntab. The layouts are pcHeader and moduledata in
 * runtime/symtab.go of Go 1.18 and later.
 */
#pragma once

#include "../private.h"
#include "drilltop/image/code.h"

typedef struct GoTable GoTable;

/* Gives an empty table where the image has none that is understood. Free it with g_free. */
GoTable *go_table_read(Image *image);

char *go_table_name(const GoTable *table, Image *image, uint64_t address, AddressRange *range);
bool go_table_find(const GoTable *table, Image *image, uint64_t address, GoFrame *frame);

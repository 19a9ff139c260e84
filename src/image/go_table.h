/* Reads frame sizes from .gopclntab, laid out as in runtime/symtab.go of Go 1.18 and later. */
#pragma once

#include "drilltop/image/code.h"
#include "private.h"

/* Gives an empty table where the image has none that is understood. */
GoTable *go_table_read(Image *image);
void go_table_free(GoTable *table);

char *go_table_name(const GoTable *table, Image *image, uint64_t address, AddressRange *range);
bool go_table_find(const GoTable *table, Image *image, uint64_t address, GoFrame *frame);

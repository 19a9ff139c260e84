/* Finds Go's function table and the code that it describes, however the program was linked. */
#pragma once

#include "../files/layout.h"

#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1

typedef struct {
    FileExtent table;    /* empty where the file has none; it may reach past the table's end */
    uint64_t text_start; /* what the table's addresses count from */
} GoTableLocation;

GoTableLocation go_locate(const ElfFile *file, const ElfLayout *layout);

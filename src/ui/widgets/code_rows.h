/* A listing's rows, with a heat margin and jump arrows. */
#pragma once

#include "drilltop/query/listing.h"
#include "list.h"

void code_rows_draw(Canvas *canvas, Rect area, const Listing *listing, RowList *list,
                    Disassembler *disassembler, const char *search);
/* The next row after `from`, going round, whose text holds the search; or NO_INDEX. */
uint32_t code_rows_search(const Listing *listing, Disassembler *disassembler, const char *search,
                          uint32_t from);
/* A share of the function's total, or "" for none. */
ShortText code_rows_share(const Annotation *annotation, uint64_t part);

/* The parts that the reports on code share. */
#pragma once

#include "drilltop/report/code.h"
#include "header.h"

/* A number, shown in hex. One too large for a JSON integer, as in the kernel, is a hex string. */
Cell cell_address(uint64_t address, Label *storage);
/* A bar of `width` columns at most. */
Label code_bar(uint64_t part, uint64_t whole, int width, bool ascii);

/* A listing as text, cut down to its hottest rows where it is longer than the output's limit. */
void code_put_listing(Document *document, const Output *output, const Annotation *annotation,
                      ListingKind kind, Speller *speller);

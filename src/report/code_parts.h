/* The parts that the reports on code share. */
#pragma once

#include "drilltop/report/code.h"
#include "header.h"

/* A listing as text, cut down to its hottest rows where it is longer than the output's limit. */
void code_put_listing(Document *document, const Output *output, const Annotation *annotation,
                      ListingKind kind, Disassembler *disassembler);

/* Takes a function out of its binary. Like naming, this reads files and may load DWARF. */
#pragma once

#include "drilltop/model/code.h"
#include "drilltop/symbol/symbolizer.h"

/*
 * NULL where the range is too large, unreadable, or for an unsupported machine. With `known`, which
 * is the same function without lines, the image may be a debug file that holds no code.
 */
Code *extract_code(Symbolizer *symbolizer, Image *image, AddressRange range, const Code *known);

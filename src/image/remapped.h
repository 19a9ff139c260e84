/*
 * Recognises code that a process has copied to other memory at the same addresses, as servers do to
 * get huge pages. The file that it came from still has its names and its unwind tables.
 */
#pragma once

#include "space.h"

/* Whether the mapping is of a kind that such a copy is made in. */
bool remapped_is_possible(const MapEvent *event);

/*
 * Whether the code at `address` is that of the opened file mapping `origin`. If so, gives the
 * run-time addresses of its whole segment, and the displacement from those to the file's.
 */
bool remapped_from(const Space *space, const Backing *copy, const Backing *origin, uint64_t address,
                   AddressRange *segment, uint64_t *displacement);

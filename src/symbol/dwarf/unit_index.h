/* What one walk over a DWARF unit learns, so that no lookup has to walk it again. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#include "drilltop/image/image.h"

/* The deepest nesting of DIEs that is followed. */
#define UNIT_MAX_DEPTH 256

typedef struct {
    Dwarf_Die unit;
    uint64_t base_address;
    GArray *calls;       /* functions and inlined calls; an id is a position plus one */
    GArray *call_ranges; /* addresses to ids */
    GArray *containers;  /* the DIE offsets inside each namespace, type and function */
} UnitIndex;

/* `base_address` is added to the unit's addresses, here and in die_index_ranges. */
UnitIndex *unit_index_new(Dwarf_Die *unit, uint64_t base_address);
void unit_index_free(UnitIndex *index);
size_t unit_index_size_bytes(const UnitIndex *index);
/* Whether it has reached the limit on address ranges. */
bool unit_index_is_full(const UnitIndex *index);

/* Adds the DIE's code to a range index, but not code that the linker has discarded. */
void die_index_ranges(Dwarf_Die *die, uint64_t base_address, GArray *ranges, uint32_t value);

/*
 * The DIEs of the code at an address: the innermost inlined call first, the real function last.
 * Returns their number. `function` is the piece of the real function that holds the address.
 */
uint32_t unit_index_calls(const UnitIndex *index, uint64_t address, Dwarf_Die calls[UNIT_MAX_DEPTH],
                          AddressRange *function);

/* The namespace, type or function that a DIE of this unit is declared in. */
bool unit_index_parent(const UnitIndex *index, Dwarf_Die *die, Dwarf_Die *parent);

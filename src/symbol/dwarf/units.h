/* The units of one DWARF file: which holds an address, and what their functions are called. */
#pragma once

#include "budget.h"
#include "sections.h"
#include "unit_index.h"

typedef struct Units Units;

/* Borrows both. Each unit is indexed when first needed, if that fits the budget. */
Units *units_new(const DwarfContext *context, const DwarfSections *sections);
void units_free(Units *units);
/* About how much memory the indexes and libdw's own tables take by now. */
size_t units_size_bytes(const Units *units);

/*
 * The unit whose code covers the address, with its index; or NULL. With split DWARF, `unit` is the
 * skeleton, which has the lines, and the index is of the other half.
 */
const UnitIndex *units_find(Units *units, uint64_t address, Dwarf_Die *unit);

/* Visits each unit. Split units are left out where there are many, since each has to be loaded. */
void units_visit(Units *units, void (*visit)(Dwarf_Die *unit, void *user), void *user);
/* Has libdw decode the unit's line table. False where that does not fit the budget. */
bool units_load_lines(Units *units, Dwarf_Die *unit);

/* The plain, qualified name of a function or an inlined call, or NULL. `units` owns it. */
const char *units_function_name(Units *units, Dwarf_Die *die);

/* Sets `target`, which may be `die`, to the DIE that the attribute `link` refers to, if any. */
bool die_follow(Dwarf_Die *die, uint32_t link, Dwarf_Die *target);
/* A string attribute of the DIE, or of its declaration or abstract origin; or NULL. */
const char *die_text(Dwarf_Die *die, uint32_t name);

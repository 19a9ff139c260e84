/*
 * Split DWARF (-gsplit-dwarf). The program keeps a skeleton of each unit, with its lines and
 * addresses. The functions are in a .dwo file, or in a .dwp package of many. libdw would open the
 * former by an untrusted path, and reads the latter only from 0.191 on, so the two halves of a unit
 * are joined here.
 */
#pragma once

#include "budget.h"
#include "sections.h"

typedef struct SplitUnits SplitUnits;

typedef struct {
    Dwarf_Die die;
    uint64_t base_address; /* to be added to every address in the unit */
} SplitUnit;

/* Borrows the program's sections, and the array of all its units' Dwarf_Die. */
SplitUnits *split_units_new(const DwarfContext *context, const DwarfSections *program,
                            const GArray *skeletons);
void split_units_free(SplitUnits *units);
size_t split_units_size_bytes(const SplitUnits *units);

/* False unless the DIE is a skeleton and its split unit is found. Ask once for each unit. */
bool split_units_load(SplitUnits *units, Dwarf_Die *skeleton, SplitUnit *unit);

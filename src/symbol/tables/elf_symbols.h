/* The places in an ELF file that name functions. Each reader adds to an unfinished table. */
#pragma once

#include <gelf.h>

#include "drilltop/image/image.h"
#include "symbol_table.h"

/*
 * From .symtab, or else .dynsym. Returns whether there was a .symtab. `image` is that of the file,
 * through which a large table's names are read later; with NULL they are copied.
 */
bool elf_symbols_add(SymbolTable *table, const ElfFile *file, Image *image);

/* The same for variables and constants. Returns whether there was either section. */
bool elf_variables_add(SymbolTable *table, const ElfFile *file, Image *image);

/* From MiniDebugInfo: the symbols that .dynsym lacks, xz-compressed in .gnu_debugdata. */
void elf_symbols_add_mini(SymbolTable *table, const ElfFile *file);

/* "memcpy@plt" for each PLT stub. The finished table `functions` names the targets of ifuncs. */
void plt_symbols_add(SymbolTable *table, const ElfFile *file, const SymbolTable *functions);

/*
 * In many kernels an exported function of the vDSO only jumps to a stripped one that does the work.
 * That one is given the export's name.
 */
void vdso_symbols_add(SymbolTable *table, const ElfFile *file, const SymbolTable *functions,
                      Image *image);

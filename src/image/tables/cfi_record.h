/* Reads just enough of CIEs and FDEs to index them. libdw interprets their instructions. */
#pragma once

#include "drilltop/base/cursor.h"
#include "drilltop/image/image.h"

typedef struct {
    bool is_debug_frame;
    uint8_t word_bytes;
    uint64_t address; /* of the section */
} CfiSection;

typedef struct {
    uint64_t size_bytes; /* with the length field */
    uint8_t id_offset;
    uint8_t id_bytes;
    bool is_cie;
    uint64_t cie_offset; /* an FDE's, in the section */
} CfiRecord;

/* The header of the record at `offset` in its section, whose first bytes `bytes` holds. */
bool cfi_record_read(const CfiSection *section, uint64_t offset, Cursor bytes, CfiRecord *record);

/* What a CIE says about itself and its FDEs. */
typedef struct {
    uint8_t encoding; /* of addresses: a DW_EH_PE_ value, which is omit for a malformed CIE */
    bool is_augmented;
    Cursor instructions;
} Cie;

Cie cfi_read_cie(const CfiSection *section, const CfiRecord *cie, Cursor bytes);

/* The code that the FDE at `offset` covers. Empty where it is malformed. */
AddressRange cfi_covered_range(const CfiSection *section, uint64_t offset, const CfiRecord *fde,
                               Cursor bytes, uint8_t encoding);

/*
 * Whether the instructions of an FDE and its CIE are safe to give to libdw. It allocates for any
 * register number and any depth of remembered states, so a few bytes could cost gigabytes.
 */
bool cfi_is_safe(const CfiSection *section, Cie common, const CfiRecord *fde, Cursor bytes);

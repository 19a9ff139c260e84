#include "cfi_record.h"

#include <dwarf.h>

#define FORMAT_MASK 0x0f
#define MAX_REGISTER 255
#define MAX_REMEMBERED 32

/* r is a register, n another LEB128 number, b a block, and a digit that many bytes. */
static const char *const operands[] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_AARCH64_negate_ra_state] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

bool cfi_record_read(const CfiSection *section, uint64_t offset, Cursor bytes, CfiRecord *record)
{
    uint64_t length = cursor_u32(&bytes);
    const bool wide = length == UINT32_MAX;
    if (wide)
        length = cursor_u64(&bytes);
    *record = (CfiRecord){.id_offset = wide ? 12 : 4, .id_bytes = wide ? 8 : 4};
    const uint64_t id = cursor_uint(&bytes, record->id_bytes);
    record->size_bytes = record->id_offset + length;
    record->is_cie = id == (!section->is_debug_frame ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    record->cie_offset = section->is_debug_frame ? id : offset + record->id_offset - id;
    return !bytes.failed && length >= record->id_bytes && length < INT32_MAX;
}

static uint64_t read_encoded(Cursor *bytes, uint8_t encoding, uint8_t word_bytes)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_uint(bytes, word_bytes);
    case DW_EH_PE_uleb128:
        return cursor_varint(bytes);
    case DW_EH_PE_udata2:
        return cursor_u16(bytes);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(bytes);
    case DW_EH_PE_udata4:
        return cursor_u32(bytes);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(bytes);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(bytes);
    default:
        cursor_fail(bytes);
        return 0;
    }
}

Cie cfi_read_cie(const CfiSection *section, const CfiRecord *cie, Cursor bytes)
{
    cursor_take(&bytes, (uint64_t)cie->id_offset + cie->id_bytes);
    const uint8_t version = cursor_u8(&bytes);
    const char *augmentation = cursor_string(&bytes);
    uint8_t encoding = DW_EH_PE_absptr;
    if (version >= 4)
        cursor_take(&bytes, 2); /* the sizes of an address and of a segment selector */
    cursor_varint(&bytes);      /* code alignment */
    cursor_varint(&bytes);      /* data alignment */
    /* The return address column is one byte in version 1, and for every real machine. */
    if (cursor_u8(&bytes) > INT8_MAX)
        cursor_fail(&bytes);
    const bool is_augmented = *augmentation == 'z';
    Cursor data = cursor_slice(&bytes, is_augmented ? cursor_varint(&bytes) : 0);
    for (const char *letter = augmentation; *letter != '\0'; letter++) {
        if (*letter == 'R')
            encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data), section->word_bytes);
        else if (!is_augmented || strchr("zSBG", *letter) == NULL)
            cursor_fail(&data);
    }
    return (Cie){data.failed || !cie->is_cie ? DW_EH_PE_omit : encoding, is_augmented, bytes};
}

AddressRange cfi_covered_range(const CfiSection *section, uint64_t offset, const CfiRecord *fde,
                               Cursor bytes, uint8_t encoding)
{
    const uint64_t skipped = (uint64_t)fde->id_offset + fde->id_bytes;
    cursor_take(&bytes, skipped);
    uint64_t start = read_encoded(&bytes, encoding, section->word_bytes);
    const uint64_t size_bytes = read_encoded(&bytes, encoding, section->word_bytes);
    const int base = encoding & ~FORMAT_MASK;
    if (base == DW_EH_PE_pcrel)
        start += section->address + offset + skipped;
    if (bytes.failed || fde->is_cie || (base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr))
        return (AddressRange){0};
    return (AddressRange){start, start + size_bytes};
}

static bool are_safe(Cursor bytes)
{
    int remembered = 0;
    while (cursor_left(&bytes) > 0 && remembered >= 0 && remembered <= MAX_REMEMBERED) {
        const uint8_t opcode = cursor_u8(&bytes);
        const char *operand = opcode < G_N_ELEMENTS(operands) ? operands[opcode] : NULL;
        /* The three commonest hold their first operand in their own low bits. */
        if (opcode >= DW_CFA_advance_loc)
            operand = (opcode & DW_CFA_restore) == DW_CFA_offset ? "n" : "";
        if (operand == NULL)
            return false;
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        for (; *operand != '\0'; operand++) {
            if (*operand == 'b')
                cursor_take(&bytes, cursor_varint(&bytes));
            else if (g_ascii_isdigit(*operand))
                cursor_take(&bytes, (uint64_t)g_ascii_digit_value(*operand));
            else if (cursor_varint(&bytes) > MAX_REGISTER && *operand == 'r')
                return false;
        }
    }
    return !bytes.failed && cursor_left(&bytes) == 0;
}

bool cfi_is_safe(const CfiSection *section, Cie common, const CfiRecord *fde, Cursor bytes)
{
    cursor_take(&bytes, (uint64_t)fde->id_offset + fde->id_bytes);
    read_encoded(&bytes, common.encoding, section->word_bytes);
    read_encoded(&bytes, common.encoding, section->word_bytes);
    if (common.is_augmented)
        cursor_take(&bytes, cursor_varint(&bytes));
    return are_safe(common.instructions) && are_safe(bytes);
}

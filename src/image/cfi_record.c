#include "cfi_record.h"

#include <dwarf.h>

#define FORMAT_MASK 0x0f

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

uint8_t cfi_address_encoding(const CfiSection *section, const CfiRecord *cie, Cursor bytes)
{
    cursor_take(&bytes, (uint64_t)cie->id_offset + cie->id_bytes);
    const uint8_t version = cursor_u8(&bytes);
    const char *augmentation = cursor_string(&bytes);
    uint8_t encoding = DW_EH_PE_absptr;
    if (version >= 4)
        cursor_take(&bytes, 2); /* the sizes of an address and of a segment selector */
    cursor_varint(&bytes);      /* code alignment */
    cursor_varint(&bytes);      /* data alignment */
    cursor_varint(&bytes);      /* return address column */
    for (const char *letter = augmentation; *augmentation == 'z' && *letter != '\0'; letter++) {
        if (*letter == 'z')
            cursor_varint(&bytes);
        else if (*letter == 'R')
            encoding = cursor_u8(&bytes);
        else if (*letter == 'L')
            cursor_u8(&bytes);
        else if (*letter == 'P')
            read_encoded(&bytes, cursor_u8(&bytes), section->word_bytes);
    }
    return bytes.failed || !cie->is_cie ? DW_EH_PE_omit : encoding;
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

/* Names the stripped functions that the vDSO's exports jump to. */
#include "drilltop/base/cursor.h"
#include "elf_symbols.h"

#define MAX_FORWARDER_BYTES 32
#define X86_JMP 0xe9
#define ARM64_B 0x05

/* Where the last instruction of `code`, which ends at address `end`, jumps to; or 0. */
static uint64_t last_jump(Cursor code, uint64_t end, bool is_arm64)
{
    cursor_take(&code, cursor_left(&code) - (is_arm64 ? 4 : 5));
    if (!is_arm64)
        return cursor_u8(&code) == X86_JMP ? end + (uint64_t)(int32_t)cursor_u32(&code) : 0;
    const uint32_t word = cursor_u32(&code);
    return word >> 26 == ARM64_B ? end - 4 + (uint64_t)((int32_t)(word << 6) >> 4) : 0;
}

void vdso_symbols_add(SymbolTable *table, const ElfFile *file, const SymbolTable *functions,
                      Image *image)
{
    Elf_Scn *section = elf_file_section(file, ".text");
    const Elf_Data *data = elf_section_read(section);
    GElf_Shdr text;
    GElf_Ehdr header;
    if (data == NULL || gelf_getshdr(section, &text) == NULL ||
        gelf_getehdr(file->elf, &header) == NULL)
        return;
    for (uint64_t offset = 0; offset < data->d_size; offset++) {
        Symbol forwarder;
        if (!symbol_table_find(functions, text.sh_addr + offset, &forwarder) ||
            forwarder.start != text.sh_addr + offset ||
            forwarder.size_bytes > MIN(MAX_FORWARDER_BYTES, data->d_size - offset))
            continue;
        const uint64_t target =
            last_jump(cursor_over((const char *)data->d_buf + offset, forwarder.size_bytes),
                      forwarder.start + forwarder.size_bytes, header.e_machine == EM_AARCH64);
        Symbol named;
        AddressRange body;
        if (!symbol_table_find(functions, target, &named) &&
            image_function_range(image, target, &body) && body.start == target)
            symbol_table_add(table, &(Symbol){.name = forwarder.name,
                                              .start = target,
                                              .size_bytes = body.end - body.start});
    }
}

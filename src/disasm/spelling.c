#include "drilltop/disasm/spelling.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>

#define LIBRARY_NAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)

struct Disassembler {
    void *library;
    __typeof__(cs_close) *close;
    __typeof__(cs_disasm_iter) *disassemble;
    csh x86_64;
    csh arm64;
};

Disassembler *disassembler_new(void)
{
    Disassembler *disassembler = g_new0(Disassembler, 1);
    /* It stays mapped, so that the next disassembler costs nothing. */
    disassembler->library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_NODELETE);
    if (disassembler->library == NULL)
        return disassembler;
    __typeof__(cs_open) *open = dlsym(disassembler->library, "cs_open");
    disassembler->close = dlsym(disassembler->library, "cs_close");
    disassembler->disassemble = dlsym(disassembler->library, "cs_disasm_iter");
    open(CS_ARCH_X86, CS_MODE_64, &disassembler->x86_64);
    open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &disassembler->arm64);
    return disassembler;
}

void disassembler_free(Disassembler *disassembler)
{
    if (disassembler->library != NULL) {
        disassembler->close(&disassembler->x86_64);
        disassembler->close(&disassembler->arm64);
        dlclose(disassembler->library);
    }
    g_free(disassembler);
}

const char *disassembler_failure(const Disassembler *disassembler)
{
    return disassembler->library != NULL
               ? NULL
               : "Instructions are shown as bytes: install Capstone (" LIBRARY_NAME ").";
}

char *disassembler_format(Disassembler *disassembler, const Code *code,
                          const Instruction *instruction)
{
    const uint8_t *bytes = code->bytes->data + (instruction->address - code->start);
    const csh handle = code->machine == EM_X86_64 ? disassembler->x86_64 : disassembler->arm64;
    const uint8_t *at = bytes;
    size_t left = instruction->size_bytes;
    uint64_t address = instruction->address;
    cs_insn spelled = {0};
    /* Where Capstone takes it for a shorter instruction, it has misread it. */
    if (handle != 0 && disassembler->disassemble(handle, &at, &left, &address, &spelled) &&
        left == 0)
        return g_strchomp(g_strdup_printf("%-7s %s", spelled.mnemonic, spelled.op_str));
    GString *text = g_string_new("(unknown)");
    for (uint32_t i = 0; i < instruction->size_bytes; i++)
        g_string_append_printf(text, " %02x", bytes[i]);
    return g_string_free(text, false);
}

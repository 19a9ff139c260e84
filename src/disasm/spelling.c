#include "drilltop/disasm/spelling.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>

#define LIBRARY_NAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)

struct Speller {
    void *library;
    __typeof__(cs_close) *close;
    __typeof__(cs_disasm_iter) *disassemble;
    csh x86_64;
    csh arm64;
};

Speller *speller_new(void)
{
    Speller *speller = g_new0(Speller, 1);
    /* It stays mapped, so that the next speller costs nothing. */
    speller->library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_NODELETE);
    if (speller->library == NULL)
        return speller;
    __typeof__(cs_open) *open = dlsym(speller->library, "cs_open");
    speller->close = dlsym(speller->library, "cs_close");
    speller->disassemble = dlsym(speller->library, "cs_disasm_iter");
    open(CS_ARCH_X86, CS_MODE_64, &speller->x86_64);
    open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &speller->arm64);
    return speller;
}

void speller_free(Speller *speller)
{
    if (speller->library != NULL) {
        speller->close(&speller->x86_64);
        speller->close(&speller->arm64);
        dlclose(speller->library);
    }
    g_free(speller);
}

const char *speller_failure(const Speller *speller)
{
    return speller->library != NULL
               ? NULL
               : "Instructions are shown as bytes: install Capstone (" LIBRARY_NAME ").";
}

char *speller_spell(Speller *speller, const Code *code, const Instruction *instruction)
{
    const uint8_t *bytes = code->bytes->data + (instruction->address - code->start);
    const csh handle = code->machine == EM_X86_64 ? speller->x86_64 : speller->arm64;
    const uint8_t *at = bytes;
    size_t left = instruction->size_bytes;
    uint64_t address = instruction->address;
    cs_insn spelled = {0};
    /* Where Capstone takes it for a shorter instruction, it has misread it. */
    if (handle != 0 && speller->disassemble(handle, &at, &left, &address, &spelled) && left == 0)
        return g_strchomp(g_strdup_printf("%-7s %s", spelled.mnemonic, spelled.op_str));
    GString *text = g_string_new("(unknown)");
    for (uint32_t i = 0; i < instruction->size_bytes; i++)
        g_string_append_printf(text, " %02x", bytes[i]);
    return g_string_free(text, false);
}

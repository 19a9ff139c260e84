#include <elf.h>
#include <stdlib.h>

#include "machine.h"

const InstructionSet *instruction_set_of(uint16_t machine)
{
    return machine == EM_X86_64 ? &x86_64_machine : machine == EM_AARCH64 ? &arm64_machine : NULL;
}

bool instructions_supported(uint16_t machine)
{
    return instruction_set_of(machine) != NULL;
}

/* What follows such a call is unrelated, and an edge to it would make up loops. */
static bool never_returns(const CodeTarget *target)
{
    static const char *const names[] = {
        "abort",
        "exit",
        "_exit",
        "longjmp",
        "siglongjmp",
        "pthread_exit",
        "__longjmp_chk",
        "__assert_fail",
        "__chk_fail",
        "__stack_chk_fail",
        "__cxa_throw",
        "__cxa_rethrow",
        "_Unwind_Resume",
        "std::terminate",
        "runtime.gopanic",
        "runtime.throw",
        NULL,
    };
    /* Go's morestack does come back, but only to start the function again. */
    static const char *const families[] = {
        "std::__throw_",
        "core::panicking::",
        "runtime.panic",
        "runtime.morestack",
    };
    if (target == NULL || target->name == NULL)
        return false;
    g_autofree char *name = g_strndup(target->name, strcspn(target->name, "@"));
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(name, families[i]))
            return true;
    return g_strv_contains(names, name);
}

GArray *instructions_decode(const Code *code)
{
    const InstructionSet *machine = instruction_set_of(code->machine);
    GArray *instructions = g_array_new(false, false, sizeof(Instruction));
    for (uint32_t offset = 0; offset < code->bytes->len;) {
        Instruction instruction = {.address = code->start + offset};
        machine->decode(code->bytes->data + offset, code->bytes->len - offset, &instruction);
        if (instruction.flow == FLOW_CALL && never_returns(code_target(code, instruction.target)))
            instruction.flow = FLOW_STOP;
        g_array_append_val(instructions, instruction);
        offset += instruction.size_bytes;
    }
    return instructions;
}

static int compare_address(const void *key, const void *entry)
{
    const uint64_t address = *(const uint64_t *)key;
    const Instruction *instruction = entry;
    if (address < instruction->address)
        return -1;
    return address - instruction->address >= instruction->size_bytes;
}

uint32_t instructions_find(const GArray *instructions, uint64_t address)
{
    const Instruction *first = (const void *)instructions->data;
    const Instruction *found =
        first != NULL ? bsearch(&address, first, instructions->len, sizeof *first, compare_address)
                      : NULL;
    return found != NULL ? (uint32_t)(found - first) : NO_INDEX;
}

/* What each instruction set provides. */
#pragma once

#include "drilltop/base/cursor.h"
#include "drilltop/disasm/instructions.h"

/* Walks back from an instruction along one path that leads to it. */
typedef struct {
    const Code *code;
    const Instruction *instructions;
    const uint32_t *previous; /* by instruction; NO_INDEX for the first */
    uint32_t at;
} Backtrack;

/* How many instructions back to look for a table jump's parts, and for a register's address. */
#define BACKTRACK_NEAR 16
#define BACKTRACK_FAR 1024

/* A case lies at `base` + (its entry << `shift`). */
typedef struct {
    uint64_t address;
    uint64_t base;
    uint32_t entry_bytes;
    uint32_t shift;
    bool is_signed;
    uint32_t count; /* 0 where no range check was found */
} JumpTable;

typedef struct {
    /* Fills in all but the address. It takes at least one of the `size_bytes`. */
    void (*decode)(const uint8_t *bytes, size_t size_bytes, Instruction *instruction);
    /* The backtrack is at an indirect jump. */
    bool (*find_table)(Backtrack backtrack, JumpTable *table);
} InstructionSet;

extern const InstructionSet x86_64_machine;
extern const InstructionSet arm64_machine;

/* NULL where it is not supported. */
const InstructionSet *instruction_set_of(uint16_t machine);

static inline bool backtrack_back(Backtrack *backtrack)
{
    if (backtrack->previous[backtrack->at] == NO_INDEX)
        return false;
    backtrack->at = backtrack->previous[backtrack->at];
    return true;
}

static inline const Instruction *backtrack_instruction(const Backtrack *backtrack)
{
    return &backtrack->instructions[backtrack->at];
}

static inline Cursor backtrack_bytes(const Backtrack *backtrack)
{
    const Instruction *instruction = backtrack_instruction(backtrack);
    return cursor_over(backtrack->code->bytes->data +
                           (instruction->address - backtrack->code->start),
                       instruction->size_bytes);
}

static inline uint64_t sign_extend(uint64_t value, uint32_t bits)
{
    const uint64_t sign = UINT64_C(1) << ((bits - 1) & 63);
    return ((value & (sign - 1 + sign)) ^ sign) - sign;
}

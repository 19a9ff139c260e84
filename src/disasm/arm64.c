/* Decodes arm64's branches and recognises its jump tables. */
#include "machine.h"

#define WORD_BYTES 4
#define NOP 0xd503201f
#define CONDITION_HI 8

static uint32_t bits(uint32_t word, uint32_t lowest, uint32_t count)
{
    return word >> lowest & ((1U << count) - 1);
}

static void set_branch(Instruction *instruction, Flow flow, uint32_t word, uint32_t lowest,
                       uint32_t count)
{
    instruction->flow = flow;
    instruction->target = instruction->address + sign_extend(word >> lowest, count) * WORD_BYTES;
}

static void decode(const uint8_t *bytes, size_t size_bytes, Instruction *instruction)
{
    Cursor cursor = cursor_over(bytes, size_bytes);
    const uint32_t word = cursor_u32(&cursor);
    instruction->size_bytes = (uint8_t)MIN(size_bytes, WORD_BYTES);
    if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
        set_branch(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, word, 0, 26);
    } else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* B.cond, CBZ, CBNZ */
        set_branch(instruction, FLOW_BRANCH, word, 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { /* TBZ, TBNZ */
        set_branch(instruction, FLOW_BRANCH, word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* BR, BLR, RET, and their signed forms */
        const uint32_t kind = bits(word, 21, 3);
        instruction->flow = kind == 0 ? FLOW_JUMP : kind == 1 ? FLOW_CALL : FLOW_RETURN;
    } else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* BRK, UDF */
        instruction->flow = FLOW_STOP;
    } else if (word == NOP) {
        instruction->flow = FLOW_PADDING;
    }
}

static uint32_t word_at(const Backtrack *backtrack)
{
    Cursor bytes = backtrack_bytes(backtrack);
    return cursor_u32(&bytes);
}

/* What the last ADR, or ADRP and ADD, put in a register; or 0. */
static uint64_t address_in(Backtrack backtrack, uint32_t reg)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < BACKTRACK_FAR && backtrack_back(&backtrack); i++) {
        const uint32_t word = word_at(&backtrack);
        if (bits(word, 0, 5) != reg)
            continue;
        if ((word & 0xffc00000) == 0x91000000) {
            offset += bits(word, 10, 12);
            reg = bits(word, 5, 5);
        } else if ((word & 0x1f000000) == 0x10000000) {
            const uint64_t distance = sign_extend(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21);
            const uint64_t here = backtrack_instruction(&backtrack)->address;
            return offset + (word >> 31 ? ((here >> 12) + distance) << 12 : here + distance);
        }
    }
    return 0;
}

/* From `cmp x, LAST` and then B.HI or B.LS. */
static uint32_t count_cases(Backtrack backtrack)
{
    bool checked = false;
    for (uint32_t i = 0; i < BACKTRACK_NEAR && backtrack_back(&backtrack); i++) {
        const uint32_t word = word_at(&backtrack);
        if (backtrack_instruction(&backtrack)->flow == FLOW_BRANCH) {
            if (checked || word >> 24 != 0x54 || (word & 0xe) != CONDITION_HI)
                return 0;
            checked = true;
        } else if (checked && (word & 0x7fc0001f) == 0x7100001f) {
            return bits(word, 10, 12) + 1;
        }
    }
    return 0;
}

/* An entry is loaded and, unless it is a pointer, added to an address. */
static bool find_table(Backtrack backtrack, JumpTable *table)
{
    *table = (JumpTable){.count = count_cases(backtrack)};
    uint32_t reg = bits(word_at(&backtrack), 5, 5);
    for (uint32_t i = 0; i < BACKTRACK_NEAR && backtrack_back(&backtrack); i++) {
        const uint32_t word = word_at(&backtrack);
        if (bits(word, 0, 5) != reg)
            continue;
        if (word >> 24 == 0x8b && table->base == 0) { /* ADD, of an extended or shifted register */
            const bool extended = bits(word, 21, 1);
            table->is_signed = extended && bits(word, 15, 1);
            table->shift = bits(word, 10, 3);
            table->base = address_in(backtrack, bits(word, 5, 5));
            reg = bits(word, 16, 5);
        } else if ((word & 0x3f200c00) == 0x38200800 && bits(word, 22, 2) != 0) { /* LDR [x, y] */
            table->entry_bytes = 1U << bits(word, 30, 2);
            table->is_signed |= bits(word, 23, 1);
            table->address = address_in(backtrack, bits(word, 5, 5));
            /* Almost any small entry leads to an instruction, so nothing else shows the end. */
            return table->address != 0 && (table->count > 0 || table->entry_bytes > 2);
        }
    }
    return false;
}

const InstructionSet arm64_machine = {decode, find_table};

/*
 * A Rule says how to get from a frame to its caller's. It is one row of an unwind table, in the
 * same form whatever its source.
 *
 * - A row is a range of addresses over which the rule stays the same.
 * - The CFA (canonical frame address) is the caller's stack pointer at the call. A step computes it
 *   first, and finds the return address and the saved registers from it.
 * - A ValueRule says how to compute one such value.
 * - A frame is exact if its pc is the next instruction to run, and not a return address.
 */
#pragma once

#include "drilltop/image/code.h"

/* Registers go by their DWARF numbers. */
#define MAX_REGISTERS 32
#define BASE_CFA MAX_REGISTERS
#define NO_REGISTER UINT8_MAX
#define RULE_MAX_OPERATIONS 12

typedef struct Arch Arch;

/* `base` plus `offset`, or with `load` the word stored there. */
typedef struct {
    int32_t offset;
    uint8_t base; /* a register, BASE_CFA, or NO_REGISTER where the value cannot be had */
    bool load;
    uint8_t target; /* in Rule.saves, the register that gets the value */
    uint8_t padding;
} ValueRule;

typedef struct {
    uint32_t atom; /* DW_OP_ */
    int32_t operand;
} DwarfOperation;

typedef enum {
    RULE_FRAME_POINTER, /* nothing better is known */
    RULE_STEP,          /* use `cfa`, `return_address` and `saves` */
    RULE_ROOT,          /* there is no caller */
} RuleKind;

/* Rules are hashed and compared as bytes, up to the last save, so leave no implicit padding. */
typedef struct {
    uint8_t kind;
    bool interrupts;       /* the caller was stopped at an instruction, not in a call */
    bool is_never_called;  /* a return address leads to its start, not to the end of a call */
    bool has_record;       /* it saves the frame pointer beside the return address … */
    int32_t record_offset; /* … this far from the CFA, unless the CFA is an expression */
    uint8_t root_if_zero;  /* it is the root if this register is 0; or NO_REGISTER */
    uint8_t operation_count;
    uint16_t save_count;
    ValueRule cfa; /* unless there are operations */
    ValueRule return_address;
    DwarfOperation operations[RULE_MAX_OPERATIONS];
    ValueRule saves[MAX_REGISTERS];
} Rule;

/* Where a frame is. For a caller, the address is the return address less one. */
typedef struct {
    Image *image;
    uint64_t address;
    bool is_exact; /* the leaf, or a frame that a signal interrupted */
} CodeSite;

static inline ValueRule value_of(uint8_t base, int32_t offset)
{
    return (ValueRule){.offset = offset, .base = base};
}

static inline ValueRule value_at(uint8_t base, int32_t offset)
{
    return (ValueRule){.offset = offset, .base = base, .load = true};
}

static inline Rule rule_new(RuleKind kind)
{
    return (Rule){
        .kind = (uint8_t)kind,
        .root_if_zero = NO_REGISTER,
        .cfa.base = NO_REGISTER,
        .return_address.base = NO_REGISTER,
    };
}

static inline void rule_save(Rule *rule, uint8_t target, ValueRule value_rule)
{
    value_rule.target = target;
    rule->saves[rule->save_count++] = value_rule;
}

static inline size_t rule_size_bytes(const Rule *rule)
{
    return offsetof(Rule, saves) + rule->save_count * sizeof(ValueRule);
}

/* For code that has pushed `pushed_bytes` since it was called, and has changed nothing else. */
Rule rule_frameless(const Arch *arch, int32_t pushed_bytes);

/* The rule from the image's tables and the addresses that share it. False where they have none. */
bool rule_from_tables(const Arch *arch, CodeSite site, Rule *rule, AddressRange *row);

/* The rule for the one site, from its place in the image and the instructions there. */
Rule rule_from_code(const Arch *arch, CodeSite site);

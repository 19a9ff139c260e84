#include "frame.h"

#include <dwarf.h>

static bool address_of(const FrameState *frame, ValueRule value_rule, uint64_t *address)
{
    if (!frame_get(frame, value_rule.base, address))
        return false;
    *address += (uint64_t)value_rule.offset;
    return true;
}

static inline bool follow(const FrameState *frame, ValueRule value_rule, const StackCopy *copy,
                          uint64_t *value)
{
    return address_of(frame, value_rule, value) &&
           (!value_rule.load || stack_copy_load(copy, *value, value));
}

static bool combine(uint32_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/*
 * Evaluates a CFA expression. It knows the DWARF operations that PLTs, realigned frames and
 * hand-written cryptography use.
 */
static bool evaluate(const FrameState *frame, const Arch *arch, const Rule *rule,
                     const StackCopy *copy, uint64_t *result)
{
    uint64_t values[RULE_MAX_OPERATIONS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < rule->operation_count; i++) {
        const uint32_t atom = rule->operations[i].atom;
        const uint64_t operand = (uint64_t)rule->operations[i].operand;
        bool done = true;
        if (atom == DW_OP_consts) {
            values[count++] = operand;
        } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
            const uint8_t number = (uint8_t)(atom - DW_OP_breg0);
            /* On x86 the column after the last register is the instruction pointer. */
            values[count] = frame->pc;
            done = number == arch->register_count || frame_get(frame, number, &values[count]);
            values[count++] += operand;
        } else if (atom == DW_OP_deref && count >= 1) {
            done = stack_copy_load(copy, values[count - 1], &values[count - 1]);
        } else if (atom == DW_OP_plus_uconst && count >= 1) {
            values[count - 1] += operand;
        } else {
            done = count >= 2 && combine(atom, &values[count - 2], values[count - 1]);
            count--;
        }
        if (!done)
            return false;
    }
    *result = values[count - 1];
    return true;
}

static bool find_cfa(const FrameState *frame, const Arch *arch, const Rule *rule,
                     const StackCopy *copy, uint64_t *cfa)
{
    if (rule->operation_count > 0)
        return evaluate(frame, arch, rule, copy, cfa);
    if (follow(frame, rule->cfa, copy, cfa))
        return true;
    /* On arm64 a step by frame pointer loses the stack pointer, and a record gives it back. */
    return rule->has_record &&
           address_of(frame, value_of(arch->frame_pointer, -rule->record_offset), cfa);
}

bool frame_owns_record(const FrameState *frame, const Arch *arch, const Rule *rule)
{
    uint64_t pointer;
    uint64_t cfa;
    if (!frame_get(frame, arch->frame_pointer, &pointer))
        return false;
    if (rule->kind == RULE_FRAME_POINTER)
        return true;
    return rule->has_record && (rule->operation_count > 0 || !address_of(frame, rule->cfa, &cfa) ||
                                cfa + (uint64_t)rule->record_offset == pointer);
}

/*
 * CFI does not describe an epilogue's pops. So if a register's slot is below the stack pointer, the
 * register has been restored already. The exception is Go on arm64, which keeps its frame record
 * there and points at it.
 */
static bool was_popped(const FrameState *frame, ValueRule save, const StackCopy *copy,
                       uint64_t *value)
{
    uint64_t slot;
    return frame->is_exact && address_of(frame, save, &slot) && slot < copy->start &&
           frame_get(frame, save.target, value) && *value != slot;
}

bool frame_step(FrameState *frame, const Arch *arch, const Rule *rule, const StackCopy *copy)
{
    uint64_t cfa;
    uint64_t pc;
    uint64_t sp;
    if (!find_cfa(frame, arch, rule, copy, &cfa))
        return false;
    /* Only a leaf or a signal can leave the stack pointer where it was or move to another stack. */
    if (!frame->is_exact && !rule->interrupts && frame_get(frame, arch->stack_pointer, &sp) &&
        cfa <= sp)
        return false;
    frame_set(frame, BASE_CFA, cfa);
    if (!follow(frame, rule->return_address, copy, &pc))
        return false;

    uint64_t values[MAX_REGISTERS];
    uint64_t known = (frame->known & arch->preserved) | UINT64_C(1) << arch->stack_pointer;
    for (size_t i = 0; i < rule->save_count; i++) {
        const ValueRule save = rule->saves[i];
        const uint64_t bit = UINT64_C(1) << save.target;
        values[i] = 0;
        const bool found =
            follow(frame, save, copy, &values[i]) || was_popped(frame, save, copy, &values[i]);
        known = found ? known | bit : known & ~bit;
    }
    frame->registers[arch->stack_pointer] = cfa;
    for (size_t i = 0; i < rule->save_count; i++)
        frame->registers[rule->saves[i].target] = values[i];
    frame->known = known;
    frame->pc = pc;
    frame->is_exact = rule->interrupts;
    return true;
}

bool frame_step_by_pointer(FrameState *frame, const Arch *arch, const StackCopy *copy)
{
    uint64_t pointer;
    uint64_t sp;
    uint64_t next;
    uint64_t pc;
    if (!frame_get(frame, arch->frame_pointer, &pointer) || pointer % arch->word_bytes != 0 ||
        (frame_get(frame, arch->stack_pointer, &sp) && pointer < sp) ||
        !stack_copy_load(copy, pointer, &next) || next == pointer ||
        !stack_copy_load(copy, pointer + arch->word_bytes, &pc))
        return false;
    frame->known = 0;
    frame_set(frame, arch->frame_pointer, next);
    /* Where calls push, the record is the top of the frame; elsewhere it may be anywhere in it. */
    if (arch->link_register == NO_REGISTER)
        frame_set(frame, arch->stack_pointer, pointer + 2 * (uint64_t)arch->word_bytes);
    frame->pc = pc;
    frame->is_exact = false;
    return true;
}

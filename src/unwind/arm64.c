/* The registers of arm64, and the code without CFI that can be recognised on it. */
#include "frame.h"

#include <elf.h>
#include <string.h>

enum {
    X8 = 8,
    FP = 29,
    LR = 30,
    SP = 31,
    COUNT
};

enum {
    CALL_EXIT = 93,
    CALL_EXIT_GROUP = 94,
    CALL_EXECVE = 221,
    CALL_EXECVEAT = 281
};

#define RET 0xd65f03c0
#define PACIASP 0xd503233f
#define AUTIASP 0xd50323bf
#define BTI_C 0xd503245f
#define STP_X16_X30 0xa9bf7bf0
#define SVC_0 0xd4000001
#define MOV_X8_RT_SIGRETURN 0xd2801168

static uint32_t instruction(const uint8_t *code, ptrdiff_t index)
{
    uint32_t word;
    memcpy(&word, code + 4 * index, sizeof word);
    return word;
}

/* stp x29, x30, [sp, #-N]! gives N, and anything else 0. */
static int32_t record_push_bytes(uint32_t word)
{
    return (word & 0xffe07fff) == 0xa9a07bfd ? 8 * (128 - (int32_t)(word >> 15 & 0x7f)) : 0;
}

/* add x29, sp, #N; or sub, in Go */
static bool sets_frame_pointer(uint32_t word)
{
    return (word & 0xbfc003ff) == 0x910003fd;
}

/* The stack pointer is at a siginfo_t of 128 bytes, then a ucontext_t with x0 184 bytes in. */
static Rule signal_return(void)
{
    Rule rule = rule_new(RULE_STEP);
    rule.interrupts = true;
    rule.is_never_called = true;
    rule.cfa = value_of(SP, 128 + 184);
    for (uint8_t number = 0; number < (uint8_t)COUNT; number++)
        rule_save(&rule, number, value_at(BASE_CFA, 8 * number));
    rule.return_address = value_at(BASE_CFA, 8 * COUNT);
    return rule;
}

static bool is_signal_return(const uint8_t *code)
{
    return instruction(code, 0) == MOV_X8_RT_SIGRETURN && instruction(code, 1) == SVC_0;
}

/* The first stub, for lazy binding, pushes two registers and jumps four instructions later. */
static int32_t pushed_by_stub(const uint8_t *code)
{
    for (ptrdiff_t back = 1; back <= 4; back++) {
        if (instruction(code, -back) == STP_X16_X30)
            return 16;
    }
    return 0;
}

static bool recognise(const uint8_t *code, CodeSite site, Rule *rule)
{
    const uint32_t next = instruction(code, 0);
    if (is_signal_return(code) ||
        (site.is_exact && (is_signal_return(code - 4) || is_signal_return(code - 8)))) {
        *rule = signal_return();
        return true;
    }
    if (!site.is_exact)
        return false;
    if (image_is_stub(site.image, site.address)) {
        *rule = rule_frameless(&arch_arm64, pushed_by_stub(code));
        return true;
    }
    if (next == RET || next == PACIASP || next == BTI_C || record_push_bytes(next) != 0 ||
        (next == AUTIASP && instruction(code, 1) == RET)) {
        *rule = rule_frameless(&arch_arm64, 0);
        return true;
    }
    *rule = rule_frameless(&arch_arm64, record_push_bytes(instruction(code, -1)));
    return rule->cfa.offset != 0;
}

/* bl has a signed distance of 26 bits, in instructions. */
static uint64_t call_target(const uint8_t *code, uint64_t address)
{
    const uint32_t word = instruction(code, -1);
    const int64_t distance = (int64_t)(word & 0x1ffffff) - (int64_t)(word & 0x2000000);
    return word >> 26 == 0x25 ? address - 4 + (uint64_t)(4 * distance) : 0;
}

static bool builds_record(const uint8_t *code, size_t size_bytes)
{
    for (size_t at = 0; at + 4 <= size_bytes; at += 4) {
        if (sets_frame_pointer(instruction(code + at, 0)))
            return true;
    }
    return false;
}

static bool may_drop_stack(const FrameState *frame)
{
    uint64_t call;
    return frame_get(frame, X8, &call) && (call == CALL_EXIT || call == CALL_EXIT_GROUP ||
                                           call == CALL_EXECVE || call == CALL_EXECVEAT);
}

const Arch arch_arm64 = {
    .machine = EM_AARCH64,
    .word_bytes = 8,
    .register_count = COUNT,
    .stack_pointer = SP,
    .frame_pointer = FP,
    .link_register = LR,
    .preserved = 0x3ff80000, /* x19 to x29 */
    /* Pointer authentication uses the bits above the address, whose width the kernel chooses. */
    .address_bits = {48, 47, 42, 39, 52},
    .perf_pc = 32,
    .perf_registers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .recognise = recognise,
    .call_target = call_target,
    .builds_record = builds_record,
    .may_drop_stack = may_drop_stack,
};

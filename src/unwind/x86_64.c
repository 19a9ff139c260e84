/* The registers of x86-64, and the code without CFI that can be recognised on it. */
#include "frame.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    COUNT
};

#define CALL_BYTES 5
/* mov $SYS_rt_sigreturn,%rax; syscall */
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
#define LEA_RSP_TO_RBP "\x48\x8d\x6c\x24"
#define MOV_RSP_TO_RBP "\x48\x89\xe5"

/* The stack pointer is at a ucontext_t, whose registers begin 40 bytes in. */
static Rule signal_return(void)
{
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15,
                                    RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP};
    Rule rule = rule_new(RULE_STEP);
    rule.interrupts = true;
    rule.is_never_called = true;
    rule.cfa = value_of(RSP, 40);
    for (int32_t i = 0; i < COUNT; i++)
        rule_save(&rule, order[i], value_at(BASE_CFA, 8 * i));
    rule.return_address = value_at(BASE_CFA, 8 * COUNT);
    return rule;
}

/* glibc's CFI stops at clone's system call, after which two threads run the same instructions. */
static bool is_after_clone(const uint8_t *code)
{
    static const size_t offsets[] = {0, 2, 5, 7, 9};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        const uint8_t *start = code - offsets[i];
        /* syscall; test %rax,%rax; jl error; je child; ret */
        if (CODE_IS(start, "\x0f\x05\x48\x85\xc0\x7c") && CODE_IS(start + 7, "\x74\x01\xc3"))
            return true;
    }
    return false;
}

static bool is_at_entry_or_exit(const uint8_t *code)
{
    return CODE_IS(code, "\xc3") ||                         /* ret */
           CODE_IS(code, "\xf3\x0f\x1e\xfa") ||             /* endbr64 */
           CODE_IS(code, "\x55" MOV_RSP_TO_RBP) ||          /* push %rbp, of a prologue */
           CODE_IS(code, "\xff\x25") ||                     /* jmp *x(%rip), a tail call */
           CODE_IS(code, "\x48\x83\xec\x08\x48\x8b\x05") || /* _init */
           CODE_IS(code, "\x48\x83\xec\x08\x48\x83\xc4") || /* _fini */
           CODE_IS(code - 4, "\xf3\x0f\x1e\xfa");           /* the instruction after endbr64 */
}

/* A lazy stub pushes its number and jumps to the first stub, which pushes once more. */
static int32_t pushed_by_stub(const uint8_t *code)
{
    if (CODE_IS(code, "\xff\x25") && CODE_IS(code - 6, "\xff\x35"))
        return 16;
    return CODE_IS(code, "\xe9") || CODE_IS(code, "\xff\x35") ? 8 : 0;
}

/* Places where a thread can be interrupted, but that no call returns to. */
static bool recognise_between_calls(const uint8_t *code, CodeSite site, Rule *rule)
{
    if (is_after_clone(code)) {
        *rule = rule_frameless(&arch_x86_64, 0);
        rule->root_if_zero = RAX;
    } else if (image_is_stub(site.image, site.address)) {
        *rule = rule_frameless(&arch_x86_64, pushed_by_stub(code));
    } else if (CODE_IS(code - 1, "\x55" MOV_RSP_TO_RBP) || CODE_IS(code, "\x48\x83\xc4\x08\xc3")) {
        /* After push %rbp, or at add $8,%rsp; ret */
        *rule = rule_frameless(&arch_x86_64, 8);
    } else if (is_at_entry_or_exit(code)) {
        *rule = rule_frameless(&arch_x86_64, 0);
    } else {
        return false;
    }
    return true;
}

static bool recognise(const uint8_t *code, CodeSite site, Rule *rule)
{
    if (CODE_IS(code, SIGNAL_RETURN) ||
        (site.is_exact && (CODE_IS(code - 7, SIGNAL_RETURN) || CODE_IS(code - 9, SIGNAL_RETURN)))) {
        *rule = signal_return();
    } else if (CODE_IS(code, "\x48\x89\xdc\x48\x8b\x3c\x24")) {
        /* __start_context, where makecontext has its function return */
        *rule = rule_new(RULE_ROOT);
        rule->is_never_called = true;
    } else {
        return site.is_exact && recognise_between_calls(code, site, rule);
    }
    return true;
}

uint64_t x86_call_target(const uint8_t *code, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, code - sizeof distance, sizeof distance);
    return code[-CALL_BYTES] == 0xe8 ? address + (uint64_t)distance : 0;
}

static bool builds_record(const uint8_t *code, size_t size_bytes)
{
    return memmem(code, size_bytes, MOV_RSP_TO_RBP, strlen(MOV_RSP_TO_RBP)) != NULL ||
           memmem(code, size_bytes, LEA_RSP_TO_RBP, strlen(LEA_RSP_TO_RBP)) != NULL;
}

/* perf does not pass on which call it is. The kernel holds -ENOSYS in rax during any of them. */
bool x86_may_drop_stack(const FrameState *frame)
{
    uint64_t rax;
    return frame_get(frame, RAX, &rax) && rax == (uint64_t)-ENOSYS;
}

const Arch arch_x86_64 = {
    .machine = EM_X86_64,
    .word_bytes = 8,
    .register_count = COUNT,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = NO_REGISTER,
    .preserved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .perf_pc = 8,
    .perf_registers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23},
    .recognise = recognise,
    .call_target = x86_call_target,
    .builds_record = builds_record,
    .may_drop_stack = x86_may_drop_stack,
};

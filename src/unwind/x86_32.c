/* 32-bit processes on an x86-64 kernel. */
#include "frame.h"

#include <elf.h>
#include <string.h>

enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI,
    COUNT
};

#define MOV_ESP_TO_EBP "\x89\xe5"

static bool recognise(const uint8_t *code, CodeSite site, Rule *rule)
{
    *rule = rule_frameless(&arch_x86_32, 0);
    return site.is_exact && (image_is_stub(site.image, site.address) || CODE_IS(code, "\xc3") ||
                             CODE_IS(code, "\x55" MOV_ESP_TO_EBP) ||
                             CODE_IS(code, "\x8b\x1c\x24\xc3")); /* __x86.get_pc_thunk.bx */
}

static bool builds_record(const uint8_t *code, size_t size_bytes)
{
    return memmem(code, size_bytes, MOV_ESP_TO_EBP, strlen(MOV_ESP_TO_EBP)) != NULL;
}

const Arch arch_x86_32 = {
    .machine = EM_386,
    .word_bytes = 4,
    .register_count = COUNT,
    .stack_pointer = ESP,
    .frame_pointer = EBP,
    .link_register = NO_REGISTER,
    .preserved = 1 << EBX | 1 << EBP | 1 << ESI | 1 << EDI,
    .perf_pc = 8,
    .perf_registers = {0, 2, 3, 1, 7, 6, 4, 5},
    .recognise = recognise,
    .call_target = x86_call_target,
    .builds_record = builds_record,
    .may_drop_stack = x86_may_drop_stack,
};

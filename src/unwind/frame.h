/* The registers of one frame, and the steps that lead to its caller's. */
#pragma once

#include "arch.h"

#include <string.h>

struct FrameState {
    uint64_t pc;
    bool is_exact;  /* pc is the next instruction to run, rather than a return address */
    uint64_t known; /* a bit for each register */
    uint64_t registers[MAX_REGISTERS + 1]; /* the last holds the CFA during a step */
};

/* The copy of the stack, which begins at the leaf's stack pointer. */
typedef struct {
    uint64_t start;
    const uint8_t *bytes;
    size_t size_bytes;
    uint8_t word_bytes;
} StackCopy;

static inline bool frame_get(const FrameState *frame, uint8_t number, uint64_t *value)
{
    if (number > BASE_CFA || (frame->known >> number & 1) == 0)
        return false;
    *value = frame->registers[number];
    return true;
}

static inline void frame_set(FrameState *frame, uint8_t number, uint64_t value)
{
    frame->registers[number] = value;
    frame->known |= UINT64_C(1) << number;
}

static inline bool stack_copy_load(const StackCopy *copy, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - copy->start;
    if (offset >= copy->size_bytes || copy->size_bytes - offset < copy->word_bytes)
        return false;
    if (copy->word_bytes == sizeof *value) {
        memcpy(value, copy->bytes + offset, sizeof *value);
    } else {
        uint32_t narrow;
        memcpy(&narrow, copy->bytes + offset, sizeof narrow);
        *value = narrow;
    }
    return true;
}

/* These turn the frame into its caller, or fail and leave it as it was. */
bool frame_step(FrameState *frame, const Arch *arch, const Rule *rule, const StackCopy *copy);
bool frame_step_by_pointer(FrameState *frame, const Arch *arch, const StackCopy *copy);

/* Whether the frame pointer points at this frame's own record, as far as the rule can tell. */
bool frame_owns_record(const FrameState *frame, const Arch *arch, const Rule *rule);

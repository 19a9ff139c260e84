/* What differs between instruction sets. Every host builds them all. */
#pragma once

#include "rule.h"

#define CODE_BEFORE_BYTES 16
#define CODE_AFTER_BYTES 16

typedef struct FrameState FrameState;

struct Arch {
    uint16_t machine; /* EM_ */
    uint8_t word_bytes;
    uint8_t register_count;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t link_register; /* NO_REGISTER where a call pushes the return address */
    uint64_t preserved;    /* a bit for each register that survives a call */
    /* Widths to try for an address whose top bits may hold a signature; 0 ends the list. */
    uint8_t address_bits[6];

    uint8_t perf_pc;
    uint8_t perf_registers[MAX_REGISTERS]; /* perf's number for each */

    /*
     * Knows the toolchain's and the kernel's few pieces of code that have no CFI. `code` is the
     * next instruction to run, with CODE_BEFORE_BYTES and CODE_AFTER_BYTES around it.
     */
    bool (*recognise)(const uint8_t *code, CodeSite site, Rule *rule);

    /* Where the direct call that ends at `code` and at `address` goes, or 0. */
    uint64_t (*call_target)(const uint8_t *code, uint64_t address);

    /* Whether the instructions point the frame pointer at a new record. */
    bool (*builds_record)(const uint8_t *code, size_t size_bytes);

    /* Whether a thread with these registers is in a system call that may free its stack. */
    bool (*may_drop_stack)(const FrameState *frame);
};

extern const Arch arch_arm64;
extern const Arch arch_x86_32;
extern const Arch arch_x86_64;

/* The same for both kinds of x86. */
uint64_t x86_call_target(const uint8_t *code, uint64_t address);
bool x86_may_drop_stack(const FrameState *frame);

/* Compares code with a string literal of bytes. */
#define CODE_IS(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

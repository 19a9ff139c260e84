/*
 * Unwind rules: how to get from a frame to its caller's, read from the .eh_frame that the process
 * has mapped. libdw would bring malloc and files into the process, and libgcc's unwinder caches
 * nothing.
 */
#pragma once

#include <stdint.h>

typedef enum {
    RULE_UNKNOWN, /* no call frame information */
    RULE_FROM_SP,
    RULE_FROM_FP,
    RULE_OUTERMOST,
    RULE_COMPLEX, /* a signal frame or a realigned stack */
} UnwindRuleKind;

/* The CFA (canonical frame address) is the caller's stack pointer. */
typedef union {
    struct {
        uint32_t kind : 3;
        uint32_t cfa_bytes : 29; /* above the register that `kind` names */
        uint16_t return_words;   /* below the CFA */
        uint16_t fp_words;       /* below the CFA; 0 where the frame pointer is unchanged */
    };
    uint64_t bits;
} UnwindRule;

/* `table` is the file's .eh_frame_hdr, or NULL. `address` lies inside a call instruction. */
UnwindRule unwind_rule_find(const uint8_t *table, uint64_t address);

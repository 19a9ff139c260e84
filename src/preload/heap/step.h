/*
 * How to get from a frame to its caller's, read from the .eh_frame that the process has mapped.
 * libdw would bring malloc and files into the process, and libgcc's unwinder caches nothing.
 */
#pragma once

#include <stdint.h>

typedef enum {
    STEP_UNKNOWN, /* no call frame information */
    STEP_FROM_SP,
    STEP_FROM_FP,
    STEP_OUTERMOST,
    STEP_COMPLEX, /* a signal frame or a realigned stack */
} StepKind;

/* The CFA is the caller's stack pointer. */
typedef union {
    struct {
        uint32_t kind : 3;
        uint32_t cfa_bytes : 29; /* above the register that `kind` names */
        uint16_t return_words;   /* below the CFA */
        uint16_t fp_words;       /* below the CFA; 0 where the frame pointer is unchanged */
    };
    uint64_t bits;
} Step;

/* `table` is the file's .eh_frame_hdr, or NULL. `address` lies inside a call instruction. */
Step step_find(const uint8_t *table, uint64_t address);

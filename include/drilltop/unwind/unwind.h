/*
 * The unwinder turns a perf sample into a stack. The kernel copies a thread's registers and the top
 * of its stack, and the unwinder walks that copy frame by frame. So code needs no frame pointers,
 * and the sampled thread does not wait for the walk.
 *
 * - The leaf is the frame that was running, and the root is the outermost one.
 * - A rule says how to get from a frame to its caller (rule.h). It comes from DWARF CFI, from Go's
 *   function table or from recognising the instructions, and is cached by address.
 * - A frame record is a saved frame pointer with the return address beside it.
 * - The callchain is the kernel's own walk along frame records. It supplies the kernel frames, and
 *   the user frames beyond the end of the copy.
 *
 * One thread owns an unwinder.
 */
#pragma once

#include "drilltop/image/spaces.h"

typedef enum {
    UNWIND_X86_64,
    UNWIND_ARM64,
} UnwindMachine;

#if defined(__x86_64__)
#define UNWIND_HOST UNWIND_X86_64
#elif defined(__aarch64__)
#define UNWIND_HOST UNWIND_ARM64
#else
#error "drilltop runs on x86-64 and arm64"
#endif

/* The parts of PERF_RECORD_SAMPLE, as the kernel wrote them. Any of them may be empty. */
typedef struct {
    int32_t pid;
    uint64_t ip;    /* PERF_SAMPLE_IP, the leaf where there is no callchain; or 0 */
    bool in_kernel; /* the header's cpumode is PERF_RECORD_MISC_KERNEL */
    /* With its PERF_CONTEXT_ markers. Keep the user part: it goes on where the copy ends. */
    const uint64_t *callchain;
    size_t callchain_length;
    uint64_t register_abi;     /* PERF_SAMPLE_REGS_ABI_ */
    const uint64_t *registers; /* one for each bit of the unwinder's mask, unless the ABI is NONE */
    const uint8_t *stack;
    size_t stack_bytes; /* dyn_size */
    /* For a sleeping thread, /proc gives only these two in place of `registers`; else 0. */
    uint64_t sleeping_pc;
    uint64_t sleeping_stack_pointer;
    /*
     * Unwind as perf does: the leaf is `ip`, and the callchain is followed past frames that have no
     * frame record.
     */
    bool as_recorded;
} UnwindSample;

typedef struct Unwinder Unwinder;

/* For perf_event_attr.sample_regs_user. */
uint64_t unwind_register_mask(UnwindMachine machine);

/* `spaces` must outlive it. Samples hold the registers of `register_mask`. */
Unwinder *unwinder_new(Spaces *spaces, UnwindMachine machine, uint64_t register_mask);
void unwinder_free(Unwinder *unwinder);

/*
 * Gives kernel frames, then user frames; at least one. The stack is valid until the next call to
 * the unwinder or to spaces_tidy(). To keep a location, image_ref() its module's image.
 */
Stack unwinder_unwind(Unwinder *unwinder, const UnwindSample *sample);

/* The user stack pointer among a sample's registers, which may be NULL; or 0. */
uint64_t unwinder_stack_pointer(const Unwinder *unwinder, const uint64_t *registers);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

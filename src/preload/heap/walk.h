/* Walks the calling thread's own stack with cached unwind rules, without locks or malloc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A frame that has not returned yet. A walk starts with its caller. */
typedef struct {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
} StartFrame;

static inline __attribute__((always_inline)) StartFrame current_frame(void)
{
    StartFrame start_frame;
    /* The clobbers keep this after the prologue. */
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=a"(start_frame.pc), "=c"(start_frame.sp), "=d"(start_frame.fp)
                     :
                     : "memory", "rbx");
#else
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
                     : "=&r"(start_frame.pc), "=&r"(start_frame.sp), "=&r"(start_frame.fp)
                     :
                     : "memory", "x30");
#endif
    return start_frame;
}

typedef struct {
    uint64_t hash;
    uint32_t depth;
    bool truncated;
} StackHash;

#define LAST_STACK_FRAMES 256

typedef struct {
    uint64_t address;
    uint64_t sp;
    uint64_t return_place;
    uint64_t fp; /* 0 unless the step to its caller depends on it */
    uint64_t fp_place;
    uint64_t hash; /* of the stack from the root to here */
} CachedFrame;

/* The last stack that was walked. The next usually shares its outer frames. Zeroed, it is empty. */
typedef struct {
    uint64_t seed;
    uint32_t depth;
    CachedFrame frames[LAST_STACK_FRAMES]; /* root first */
    CachedFrame fresh[LAST_STACK_FRAMES];
} LastStack;

/* Gets each return address less one, leaf first. */
typedef void (*FrameVisitor)(uint64_t address, uint32_t index, void *user);

/* Call it once before the others. It may call malloc. */
void walk_prepare(void);
/* Different stacks or seeds give different hashes, and so does unloading a library. `last_stack`
 * only saves time, and may be NULL. One thread may use it at a time, each with its own seed. */
StackHash walk_hash(const StartFrame *start_frame, uint64_t seed, LastStack *last_stack);
void walk_visit(const StartFrame *start_frame, FrameVisitor visit, void *user);

bool walk_in_loader(uint64_t address);
/* Call it when the loader frees a block. True if a library seen by a walk may be gone. */
bool walk_notice_unload(const void *link_map);

/* Walks the calling thread's own stack, through cached steps. It takes no lock and no memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A frame that has not returned yet. A walk starts with its caller. */
typedef struct {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
} Origin;

static inline __attribute__((always_inline)) Origin origin_here(void)
{
    Origin origin;
    /* The clobbers keep this after the prologue. */
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=a"(origin.pc), "=c"(origin.sp), "=d"(origin.fp)
                     :
                     : "memory", "rbx");
#else
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
                     : "=&r"(origin.pc), "=&r"(origin.sp), "=&r"(origin.fp)
                     :
                     : "memory", "x30");
#endif
    return origin;
}

typedef struct {
    uint64_t hash;
    uint32_t depth;
    bool truncated;
} Walk;

#define TRAIL_FRAMES 256

typedef struct {
    uint64_t address;
    uint64_t sp;
    uint64_t return_place;
    uint64_t fp; /* 0 unless the step to its caller depends on it */
    uint64_t fp_place;
    uint64_t hash; /* of the stack from the root to here */
} TrailFrame;

/* The last walk, whose outer frames the next one usually shares. All zeros is none. */
typedef struct {
    uint64_t seed;
    uint32_t depth;
    TrailFrame frames[TRAIL_FRAMES]; /* root first */
    TrailFrame fresh[TRAIL_FRAMES];
} Trail;

/* Gets each return address less one, leaf first. */
typedef void (*FrameVisitor)(uint64_t address, uint32_t index, void *user);

/* Call it once before the others. It may call malloc. */
void walk_prepare(void);
/*
 * Different stacks or seeds give different hashes, and so does an unloaded library. The trail only
 * saves time: it may be NULL, and takes one thread at a time, each with a seed of its own.
 */
Walk walk_hash(const Origin *origin, uint64_t seed, Trail *trail);
void walk_visit(const Origin *origin, FrameVisitor visit, void *user);

bool walk_in_loader(uint64_t address);
/* The loader frees this. True where that may be the end of a library that walks have met. */
bool walk_notice_unload(const void *link_map);

/* How much memory this process may use, going by the machine and by its own cgroups. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t limit_bytes;
    uint64_t free_bytes; /* under the limit; cached files count as free */
} MemoryLimit;

/* The lowest figures among the machine, this process's memory cgroup (v1 or v2) and that cgroup's
 * ancestors. `proc` is "/proc", except in tests. */
MemoryLimit memory_limit_read(const char *proc);

/* The limit, which is read once and then cached. */
uint64_t memory_limit_bytes(void);

/* A size for a buffer or cache: `wanted_bytes`, but at most the limit divided by `divisor`. */
uint64_t memory_share(uint64_t wanted_bytes, uint32_t divisor);

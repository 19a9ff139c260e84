/*
 * The memory that a process has added to the machine's use. Its resident set holds more: pages that
 * it inherited through fork, mapped files, and shared memory that was already there.
 */
#pragma once

#include "exits.h"
#include "process_stats.h"

/* All zeros before the first read. */
typedef struct {
    uint64_t anonymous_bytes;
    uint64_t inherited_bytes; /* the part of those that came with the fork */
    uint64_t peak_bytes;      /* the larger of the last two readings of `anonymous_bytes` */
    uint64_t mapped_bytes;    /* of files and shared memory */
    uint64_t created_bytes;   /* the part of those that is shared memory which it touched first */
} Footprint;

/* How much of the machine's shared memory is accounted for. What lies above that is new. */
typedef struct {
    uint64_t known_bytes;
} SharedMemory;

/* Counts all shared memory that exists now as old. */
void shared_memory_settle(SharedMemory *shared);

/* Where its mappings have grown, it is charged with new shared memory, unless `shared` is NULL. */
void footprint_read(Footprint *footprint, int32_t pid, const ProcStat *stat, SharedMemory *shared);
/* After the first read of a forked child. The parent's figures are NULL where it is unknown. */
void footprint_inherit(Footprint *footprint, const ProcStat *stat, const Footprint *parent,
                       const ProcStat *parent_stat);
uint64_t footprint_own_bytes(const Footprint *footprint);

/* An estimate of the same at its peak, for a process of which there is only an exit record. */
uint64_t exit_own_bytes(const Exit *exit);

/* The living processes, and what each has used since it was last written down. */
#pragma once

#include "journal.h"
#include "sweeper.h"

typedef enum {
    SWEEP_FIRST,     /* takes the baseline, and calls the roll */
    SWEEP_CHANGES,   /* reads files only for the processes that have run */
    SWEEP_ROLL_CALL, /* also writes down the state of every process */
    SWEEP_THOROUGH,  /* a roll call that reads all afresh: reclaim shrinks sleepers too */
    SWEEP_LAST,      /* leaves nothing unwritten */
} SweepKind;

typedef struct Populace Populace;

/* `exits` is borrowed, and may be NULL. */
Populace *populace_new(const SweeperOptions *options, Exits *exits, UsageVisitor emit, void *user);
void populace_free(Populace *populace);
void populace_sweep(Populace *populace, SweepKind kind);
/* All usage from before this time has been emitted. */
uint64_t populace_written_until_ns(const Populace *populace);
/* Whether the limit on unanswered reads of command lines has been reached. */
bool populace_lacks_commands(const Populace *populace);

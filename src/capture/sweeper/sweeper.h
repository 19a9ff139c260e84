/* The thread that sweeps the processes into a writer. Reading /proc can block; nothing waits. */
#pragma once

#include "../tasks/registry.h"
#include "drilltop/store/writer.h"
#include "membership.h"

typedef struct {
    uint64_t start_ns;    /* of the run */
    uint64_t launched_ns; /* processes born since are counted from their birth */
    uint64_t interval_ns;
    ArgumentPolicy arguments;
    Membership *membership; /* whose command lines are read; NULL for all */
    Registry *registry;     /* the sweeper takes a reference */
} SweeperOptions;

typedef struct Sweeper Sweeper;

/* Exits are heard from now on. */
Sweeper *sweeper_new(const SweeperOptions *options);
/* Returns before the first sweep. */
void sweeper_start(Sweeper *sweeper, Writer *writer);
/* Sweeps a last time and frees the sweeper. One that is stuck is cut off from the writer. */
void sweeper_stop(Sweeper *sweeper);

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
    Registry *registry;     /* the process scan takes a reference */
} ProcessScanOptions;

typedef struct ProcessScan ProcessScan;

/* Exits are heard from now on. */
ProcessScan *process_scan_new(const ProcessScanOptions *options);
/* Returns before the first sweep. */
void process_scan_start(ProcessScan *process_scan, Writer *writer);
/* Sweeps a last time and frees the process scan. One that is stuck is cut off from the writer. */
void process_scan_stop(ProcessScan *process_scan);

/*
 * The collector of the process table: what each process used, over time.
 *
 * A thread makes a *sweep* over the processes at each interval, and writes a row for each one that
 * changed. A *keyframe* is a sweep that writes every process, so that reading can start there. The
 * kernel's *exit records* add the processes that lived between two sweeps. A read of /proc can
 * hang, so no other thread waits long for this one.
 */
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

/* Starts listening for exit records. */
ProcessScan *process_scan_new(const ProcessScanOptions *options);
/* Returns before the first sweep. */
void process_scan_start(ProcessScan *scan, Writer *writer);
/* Sweeps a last time and frees it. A thread that hangs is left behind, without the writer. */
void process_scan_stop(ProcessScan *scan);

/*
 * The living processes, and what each has used since its last row.
 *
 * Most processes do nothing, so a sweep looks only at the *awake* ones, which ran lately. The
 * *sleepers* are checked every few seconds, and whenever the CPUs were busier than the awake ones
 * explain. Small amounts of use are held back, and a *settling* sweep writes them all.
 */
#pragma once

#include "scan.h"
#include "usage_rows.h"

typedef enum {
    SWEEP_FIRST,    /* reads the baseline, and writes a keyframe */
    SWEEP_CHANGES,  /* reads files only for the processes that have run */
    SWEEP_KEYFRAME, /* also writes down the state of every process */
    SWEEP_THOROUGH, /* a keyframe that reads all afresh: reclaim shrinks sleepers too */
    SWEEP_LAST,     /* leaves nothing unwritten */
} SweepKind;

typedef struct ProcessList ProcessList;

/* `exits` is borrowed, and may be NULL. */
ProcessList *process_list_new(const ProcessScanOptions *options, Exits *exits, UsageVisitor emit,
                              void *user);
void process_list_free(ProcessList *list);
void process_list_sweep(ProcessList *list, SweepKind kind);
/* All usage from before this time has been emitted. */
uint64_t process_list_written_until_ns(const ProcessList *list);
/* Whether the limit on unanswered reads of command lines has been reached. */
bool process_list_lacks_commands(const ProcessList *list);

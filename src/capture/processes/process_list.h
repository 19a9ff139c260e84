/* The living processes, and what each has used since it was last written down. */
#pragma once

#include "journal.h"
#include "scan.h"

typedef enum {
    SWEEP_FIRST,    /* takes the baseline, and calls the roll */
    SWEEP_CHANGES,  /* reads files only for the processes that have run */
    SWEEP_KEYFRAME, /* also writes down the state of every process */
    SWEEP_THOROUGH, /* a keyframe that reads all afresh: reclaim shrinks sleepers too */
    SWEEP_LAST,     /* leaves nothing unwritten */
} SweepKind;

typedef struct ProcessList ProcessList;

/* `exits` is borrowed, and may be NULL. */
ProcessList *process_list_new(const ProcessScanOptions *options, Exits *exits, UsageVisitor emit,
                              void *user);
void process_list_free(ProcessList *process_list);
void process_list_sweep(ProcessList *process_list, SweepKind kind);
/* All usage from before this time has been emitted. */
uint64_t process_list_written_until_ns(const ProcessList *process_list);
/* Whether the limit on unanswered reads of command lines has been reached. */
bool process_list_lacks_commands(const ProcessList *process_list);

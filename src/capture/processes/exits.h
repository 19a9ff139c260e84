/* The kernel's last word on each process that exits: taskstats records, summed over its threads. */
#pragma once

#include "../tasks/procfs.h"
#include "drilltop/model/usage.h"

typedef struct {
    int32_t pid;
    int32_t parent_pid;
    uint32_t uid;
    uint32_t threads;
    char name[TASK_NAME_BYTES];
    TimeRange life; /* late by as long as the record waited to be read */
    uint64_t totals[AMOUNT_COUNT];
    uint64_t peak_rss_bytes;
    bool forked; /* and never called exec */
} Exit;

typedef struct Exits Exits;

/* NULL without CAP_NET_ADMIN in the first namespaces, or before Linux 5.19. */
Exits *exits_open(void);
void exits_close(Exits *exits);

/* Readable while there are records to receive. */
int exits_fd(const Exits *exits);
void exits_receive(Exits *exits);
/* An array of Exit, oldest first: all that have come since the last call. */
GArray *exits_take(Exits *exits);
/* Whether records were lost since the last call. */
bool exits_take_overflow(Exits *exits);

/* Exit records: the kernel's taskstats for each process that exits, summed over its threads. */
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

typedef struct {
    int fd; /* readable while there are records to receive */
    uint16_t family;
    char *cpus;          /* NULL until they are listened to */
    GHashTable *partial; /* by pid, the Exit so far of processes that have lost threads */
    GArray *finished;
    bool overflow; /* records were lost */
} Exits;

/* NULL without CAP_NET_ADMIN in the first namespaces, or before Linux 5.19. */
Exits *exits_open(void);
void exits_close(Exits *exits);

/* Reads the records that are waiting. */
void exits_receive(Exits *exits);
/* An array of Exit, oldest first: all that have come since the last call. */
GArray *exits_take(Exits *exits);

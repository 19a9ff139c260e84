/* Reads one process's counters. */
#pragma once

#include "../tasks/procfs.h"
#include "drilltop/model/usage.h"

#define IO_FIELD_COUNT 3

/* All zeros before the first read. */
typedef struct {
    ProcStat stat;
    uint64_t totals[AMOUNT_COUNT]; /* since its birth, without its children's; they never fall */
    bool io_denied;
    /* Bytes read, written and cancelled, as the kernel last gave them. */
    uint64_t whole_io[IO_FIELD_COUNT];
    uint64_t threads_io[IO_FIELD_COUNT];
    bool just_reaped; /* the last read found that it had waited for another child */
    bool held;
    int stat_fd; /* while held; -1 for one that would not open */
    int io_fd;
} ProcessStats;

/* The process's CPU time, for one system call and no file. False where there is no such process. */
bool process_cpu_time(int32_t pid, uint64_t *cpu_ns);
/* False, and no change, where the process is gone or its pid is another's by now. */
bool process_stats_read(ProcessStats *stats, int32_t pid);
/* Keeps its files open, since opening them costs more than reading them. */
void process_stats_hold(ProcessStats *stats, int32_t pid);
void process_stats_release(ProcessStats *stats);
/* The effective user. False where the process is gone. */
bool process_user(int32_t pid, uint32_t *uid);
/* Reads /proc/PID/FILE into `text`, with a NUL at the end. Returns the length, or -1. */
ssize_t process_file(int32_t pid, const char *file, char *text, size_t size_bytes);

/* Reads tasks from /proc. `root` is "/proc", or a stand-in for it in tests. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TASK_NAME_BYTES 64

typedef struct {
    char name[TASK_NAME_BYTES];
    int32_t parent_pid;
    uint64_t start_ns;    /* on the shared clock, rounded down to a tick */
    uint64_t start_ticks; /* as /proc has it, which a suspend does not change */
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t rss_bytes;
    uint64_t child_faults;  /* of the children that it has waited for */
    uint64_t stack_address; /* the same in a forked child; 0 where it is hidden */
    uint32_t threads;
    bool forked; /* and has not called exec since */
    bool kernel_thread;
    bool exiting;
    bool zombie;
} ProcStat;

/* From the text of a process's or a thread's stat file. */
bool procfs_parse_stat(const char *text, ProcStat *stat);
bool procfs_stat(const char *root, int32_t pid, int32_t tid, ProcStat *stat);
bool procfs_exists(const char *root, int32_t pid, int32_t tid);

/* The process that a thread belongs to, or 0. */
int32_t procfs_process_of(const char *root, int32_t tid);

/* The thread's cgroup, for the caller to free, or NULL. */
char *procfs_cgroup(const char *root, int32_t pid, int32_t tid);

/* Arrays of int32_t. */
GArray *procfs_processes(const char *root);
GArray *procfs_threads(const char *root, int32_t pid);

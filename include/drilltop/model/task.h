/* A thread, as it was named while its samples were taken. */
#pragma once

#include <stdint.h>

typedef struct {
    /* Different for every Task that one writer sees: a rename or an exec makes a new Task. */
    uint64_t serial;
    int32_t pid;
    int32_t tid;
    uint64_t start_ns; /* when the process began, which tells apart two that shared a pid */
    /* Raw bytes, never NULL. */
    const char *process_name;
    const char *thread_name;
    const char *cgroup; /* "" where unknown */
    /* Only the process table has these. A writer takes NULL for "". */
    const char *user;
    const char *command;
} Task;

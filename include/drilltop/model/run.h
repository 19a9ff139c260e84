/* Where, when and how a recording was made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What is kept of processes' arguments. */
typedef enum {
    ARGUMENTS_UNSTATED, /* a recording of release 0.1, which kept everything */
    ARGUMENTS_MASKED,   /* only for the profiled processes, with secrets masked */
    ARGUMENTS_NONE,
    ARGUMENTS_ALL,
} ArgumentPolicy;

typedef struct {
    /* Never NULL. */
    const char *host;
    const char *kernel;
    const char *arch;
    const char *scope; /* what the profiles cover: "system", "pid 12", "command make -j8" */
    uint32_t cpu_count;
    uint64_t interval_ns;
    uint64_t start_ns;
    int64_t start_wall_ns;
    ArgumentPolicy arguments;
    uint32_t format_version; /* of the recording; a writer sets it itself */
} Run;

/* "command make" for "command make -j8", and "perf record" for an import. The caller frees it. */
char *run_scope_without_arguments(const Run *run);

/* One of the runs that a folder's timeline is made of. Its times are the timeline's. */
typedef struct {
    Run run;
    uint32_t number;   /* from 0 */
    uint64_t after_ns; /* where the run before it ended; 0 for the first */
    uint64_t end_ns;
    bool closed; /* it ended normally; else it was killed, or is still running */
} RunSpan;

/* One line for the user about what is missing or reduced, with the fix if there is one. */
typedef struct {
    const char *text;
    bool warning; /* false for what is normal, such as a machine without sensors */
} Notice;

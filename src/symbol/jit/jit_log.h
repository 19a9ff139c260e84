/* Follows the file in which a JIT compiler names its code, as that file grows. */
#pragma once

#include "code_map.h"

typedef enum {
    JIT_PERF_MAP,
    JIT_DUMP,
} JitFormat;

typedef struct JitLog JitLog;

JitLog *jit_log_new(JitFormat format);
void jit_log_free(JitLog *log);

/*
 * Takes in what was written since the last call, or all of a file that was rewritten or replaced.
 * It keeps no descriptor. One call reads at most 256 MiB.
 */
void jit_log_read(JitLog *log, int fd);

CodeMap *jit_log_code(const JitLog *log);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitLog, jit_log_free)

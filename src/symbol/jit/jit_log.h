/* Follows the file in which a JIT compiler names its code, as that file grows. */
#pragma once

#include <sys/stat.h>

#include "code_map.h"

#define JIT_TAIL_BYTES 64

typedef enum {
    JIT_PERF_MAP,
    JIT_DUMP,
} JitFormat;

typedef struct {
    JitFormat format;
    CodeMap *code;
    uint64_t offset;   /* of the first line or record not yet taken in */
    bool in_long_line; /* `offset` is inside a line whose head has been taken */
    struct stat seen;
    uint8_t tail[JIT_TAIL_BYTES]; /* what came just before `offset` */
} JitLog;

JitLog *jit_log_new(JitFormat format);
void jit_log_free(JitLog *log);

/*
 * Takes in what was written since the last call, or all of a file that was rewritten or replaced.
 * It keeps no descriptor. One call reads at most 256 MiB.
 */
void jit_log_read(JitLog *log, int fd);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitLog, jit_log_free)

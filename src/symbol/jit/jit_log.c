#include "jit_log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/cursor.h"
#include "drilltop/image/file.h"

#define BLOCK_BYTES (32 << 10)
#define MAX_READ_BYTES (256 << 20)

/* From tools/perf/Documentation/jitdump-specification.txt in Linux. */
#define DUMP_MAGIC 0x4A695444
#define DUMP_HEADER_BYTES 40
#define DUMP_RECORD_HEADER_BYTES 16
#define DUMP_CODE_LOAD 0
#define DUMP_CODE_MOVE 1

JitLog *jit_log_new(JitFormat format)
{
    JitLog *log = g_new0(JitLog, 1);
    log->format = format;
    log->code = code_map_new();
    return log;
}

void jit_log_free(JitLog *log)
{
    code_map_free(log->code);
    g_free(log);
}

/* "START SIZE name", in hex with or without 0x. */
static void add_map_line(JitLog *log, char *line)
{
    char *after_start = NULL;
    char *after_size = NULL;
    const uint64_t start = strtoull(line, &after_start, 16);
    const uint64_t size_bytes = strtoull(after_start, &after_size, 16);
    if (g_ascii_isspace(*after_start) && g_ascii_isspace(*after_size))
        code_map_add(log->code, start, size_bytes, g_strstrip(after_size));
}

/* Each take_ function returns how far to advance, which is 0 where the writer has yet to finish. */
static uint64_t take_map_lines(JitLog *log, char *block, size_t size_bytes)
{
    char *line = block;
    char *end = NULL;
    while ((end = memchr(line, '\n', size_bytes - (size_t)(line - block))) != NULL) {
        *end = '\0';
        if (!log->in_long_line)
            add_map_line(log, line);
        log->in_long_line = false;
        line = end + 1;
    }
    if (line != block || size_bytes < BLOCK_BYTES)
        return (uint64_t)(line - block);
    /* The line is longer than a block. Its head is enough, since names are cut shorter than that.
     */
    block[size_bytes - 1] = '\0';
    if (!log->in_long_line)
        add_map_line(log, block);
    log->in_long_line = true;
    return size_bytes;
}

static void add_dump_record(JitLog *log, uint32_t kind, Cursor body)
{
    cursor_take(&body, 16); /* pid, tid and vma */
    const uint64_t start = cursor_u64(&body);
    if (kind == DUMP_CODE_LOAD) {
        const uint64_t size_bytes = cursor_u64(&body);
        cursor_u64(&body); /* a serial number */
        g_autofree char *name =
            g_strndup((const char *)body.at, strnlen((const char *)body.at, cursor_left(&body)));
        code_map_add(log->code, start, size_bytes, name);
    } else if (kind == DUMP_CODE_MOVE) {
        const uint64_t new_start = cursor_u64(&body);
        const uint64_t size_bytes = cursor_u64(&body);
        Symbol moved;
        if (body.failed || !code_map_find(log->code, start, &moved))
            return;
        g_autofree char *name = g_strdup(moved.name);
        code_map_remove(log->code, start, 1);
        code_map_add(log->code, new_start, size_bytes, name);
    }
}

static uint64_t take_dump_header(const char *block, size_t size_bytes)
{
    Cursor header = cursor_over(block, size_bytes);
    const uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); /* the version */
    const uint32_t header_bytes = cursor_u32(&header);
    const bool whole = header_bytes >= DUMP_HEADER_BYTES && header_bytes <= size_bytes;
    return magic == DUMP_MAGIC && whole ? header_bytes : 0;
}

static uint64_t take_dump_records(JitLog *log, const char *block, size_t size_bytes)
{
    uint64_t taken = 0;
    while (taken + DUMP_RECORD_HEADER_BYTES <= size_bytes) {
        Cursor record = cursor_over(block + taken, size_bytes - taken);
        const uint32_t kind = cursor_u32(&record);
        const uint32_t record_bytes = cursor_u32(&record);
        cursor_u64(&record); /* the time */
        if (record_bytes < DUMP_RECORD_HEADER_BYTES ||
            log->offset + taken + record_bytes > (uint64_t)log->seen.st_size)
            break;
        /* Only the head of a record matters, so one larger than a block is read in part. */
        if (taken > 0 && taken + record_bytes > size_bytes)
            break;
        const size_t body_bytes =
            MIN(record_bytes - DUMP_RECORD_HEADER_BYTES, cursor_left(&record));
        add_dump_record(log, kind, cursor_slice(&record, body_bytes));
        taken += record_bytes;
    }
    return taken;
}

static uint64_t take_block(JitLog *log, char *block, size_t size_bytes)
{
    if (log->format == JIT_PERF_MAP)
        return take_map_lines(log, block, size_bytes);
    return log->offset == 0 ? take_dump_header(block, size_bytes)
                            : take_dump_records(log, block, size_bytes);
}

static bool read_tail(const JitLog *log, int fd, uint8_t tail[JIT_TAIL_BYTES])
{
    const size_t size_bytes = MIN(log->offset, JIT_TAIL_BYTES);
    memset(tail, 0, JIT_TAIL_BYTES);
    return size_bytes == 0 || file_read_at(fd, tail, size_bytes, log->offset - size_bytes);
}

/* A JVM writes its whole map anew each time it is asked, in place. */
static bool was_appended_to(const JitLog *log, int fd, const struct stat *now)
{
    uint8_t tail[JIT_TAIL_BYTES];
    return now->st_ino == log->seen.st_ino && now->st_size > log->seen.st_size &&
           read_tail(log, fd, tail) && memcmp(tail, log->tail, JIT_TAIL_BYTES) == 0;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           clock_timespec_ns(a->st_mtim) == clock_timespec_ns(b->st_mtim);
}

void jit_log_read(JitLog *log, int fd)
{
    struct stat now;
    if (fstat(fd, &now) != 0 || is_unchanged(&now, &log->seen))
        return;
    if (!was_appended_to(log, fd, &now)) {
        code_map_clear(log->code);
        log->offset = 0;
        log->in_long_line = false;
    }
    log->seen = now;

    g_autofree char *block = g_malloc(BLOCK_BYTES);
    uint32_t blocks_left = MAX_READ_BYTES / BLOCK_BYTES;
    for (; blocks_left > 0; blocks_left--) {
        const ssize_t got = pread(fd, block, BLOCK_BYTES, (off_t)log->offset);
        const uint64_t taken = got > 0 ? take_block(log, block, (size_t)got) : 0;
        if (taken == 0)
            break;
        log->offset += taken;
    }
    /* The read limit was reached. This makes the next call treat the rest as newly appended. */
    if (blocks_left == 0)
        log->seen.st_size = (off_t)log->offset;
    read_tail(log, fd, log->tail);
}

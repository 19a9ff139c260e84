#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/image/file.h"

#define MAGIC_BYTES 8
#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define BLOCK_BYTES ((size_t)1 << 20)
#define BLOCKS_PER_REPORT 16

static bool check_magic(const char *name, const void *bytes, uint64_t size_bytes, GError **error)
{
    static const struct {
        const char *prefix;
        const char *complaint;
    } others[] = {
        {"2ELIFREP", "has the other byte order: import reads only little-endian captures"},
        {"PERFFILE", "has the format of perf before 3.4, which import does not read"},
        {"\x1f\x8b", "is gzipped; pipe it in: zcat FILE | drilltop import - -o OUTPUT"},
    };
    if (size_bytes == 0)
        return error_set(error, ERROR_FAILED, "%s is empty: perf wrote nothing", name);
    if (memcmp(bytes, "PERFILE2", MIN(size_bytes, MAGIC_BYTES)) == 0)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        const size_t length = strlen(others[i].prefix);
        if (size_bytes >= length && memcmp(bytes, others[i].prefix, length) == 0)
            return error_set(error, ERROR_FAILED, "%s %s", name, others[i].complaint);
    }
    return error_set(error, ERROR_FAILED, "%s is not a perf.data file; make one with perf record",
                     name);
}

static bool copy_stream(const PerfFile *input, FILE *from, const char *folder,
                        ImportProgress progress, GError **error)
{
    g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
    progress.report(IMPORT_RECEIVING, 0, 0, progress.user);
    size_t size_bytes = fread(block, 1, MAGIC_BYTES, from);
    if (!ferror(from) && !check_magic(input->name, block, size_bytes, error))
        return false;
    for (uint64_t blocks = 1; size_bytes > 0; blocks++) {
        errno = ENOSPC; /* which is what a short write means */
        if (write(input->fd, block, size_bytes) != (ssize_t)size_bytes)
            return error_set_errno(error, errno,
                                   "cannot keep a copy of %s in %s ($TMPDIR names another folder)",
                                   input->name, folder);
        size_bytes = fread(block, 1, BLOCK_BYTES, from);
        if (blocks % BLOCKS_PER_REPORT == 0)
            progress.report(IMPORT_RECEIVING, blocks * BLOCK_BYTES, 0, progress.user);
    }
    return !ferror(from) || error_set_errno(error, errno, "cannot read %s", input->name);
}

/* Not /tmp, which is often memory. */
static bool spool(PerfFile *input, ImportProgress progress, GError **error)
{
    FILE *from = fdopen(input->fd, "r");
    if (from == NULL)
        return error_set_errno(error, errno, "cannot read %s", input->name);
    const char *chosen = g_getenv("TMPDIR");
    const char *folder = chosen != NULL && *chosen != '\0' ? chosen : "/var/tmp";
    g_autofree char *path = g_build_filename(folder, "drilltop-XXXXXX", NULL);
    input->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    const bool copied =
        input->fd >= 0 && unlink(path) == 0
            ? copy_stream(input, from, folder, progress, error)
            : error_set_errno(error, errno,
                              "cannot create a file in %s ($TMPDIR names another folder)", folder);
    fclose(from);
    return copied;
}

Section input_take_section(Cursor *cursor)
{
    const uint64_t offset = cursor_u64(cursor);
    return (Section){offset, cursor_u64(cursor)};
}

static bool read_header(PerfFile *input, GError **error)
{
    uint8_t bytes[FILE_HEADER_BYTES];
    const size_t size_bytes = MIN(input->size_bytes, sizeof bytes);
    if (!file_read_at(input->fd, bytes, size_bytes, 0))
        return error_set_errno(error, errno, "cannot read %s", input->name);
    if (!check_magic(input->name, bytes, size_bytes, error))
        return false;
    Cursor cursor = cursor_over(bytes, size_bytes);
    cursor_take(&cursor, MAGIC_BYTES);
    if (cursor_u64(&cursor) == PIPE_HEADER_BYTES) {
        input->data = (Section){PIPE_HEADER_BYTES, input->size_bytes - PIPE_HEADER_BYTES};
        return true;
    }
    input->attr_bytes = cursor_u64(&cursor);
    input->attrs = input_take_section(&cursor);
    input->data = input_take_section(&cursor);
    input_take_section(&cursor); /* event types, long unused */
    input->features = cursor_u64(&cursor);
    if (cursor.failed || input->data.offset > input->size_bytes ||
        input->data.size_bytes > INT64_MAX)
        return error_set(error, ERROR_FAILED, "%s is cut off or damaged inside its header",
                         input->name);
    input->unfinished = input->data.size_bytes == 0;
    if (input->unfinished)
        input->data.size_bytes = input->size_bytes - input->data.offset;
    return true;
}

bool input_open(PerfFile *input, const char *path, ImportProgress progress, GError **error)
{
    const bool standard_input = strcmp(path, "-") == 0;
    *input = (PerfFile){
        .name = g_strdup(standard_input ? "standard input" : path),
        .fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                             : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC),
    };
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return error_set_errno(error, errno, "cannot open %s", input->name);
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_FAILED,
                         "%s is a directory, as perf record --threads or --kcore makes; import "
                         "reads one file: record without them",
                         input->name);
    if (!S_ISREG(status.st_mode) && !spool(input, progress, error))
        return false;
    fstat(input->fd, &status);
    input->size_bytes = (uint64_t)status.st_size;
    input->modified_ns = clock_timespec_ns(status.st_mtim);
    return read_header(input, error);
}

void input_clear(PerfFile *input)
{
    if (input->fd >= 0)
        close(input->fd);
    g_free(input->name);
}

bool input_holds(const PerfFile *input, Section section)
{
    return section.offset <= input->size_bytes &&
           section.size_bytes <= input->size_bytes - section.offset;
}

void *input_read_section(const PerfFile *input, Section section)
{
    g_autofree void *bytes = g_malloc(section.size_bytes + 1);
    return file_read_at(input->fd, bytes, section.size_bytes, section.offset)
               ? g_steal_pointer(&bytes)
               : NULL;
}

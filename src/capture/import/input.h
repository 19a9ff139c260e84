/* A perf.data file that can be read twice, and where its parts lie. */
#pragma once

#include "drilltop/base/cursor.h"
#include "drilltop/capture/import.h"

typedef struct {
    uint64_t offset;
    uint64_t size_bytes;
} Section;

typedef struct {
    char *name; /* for messages */
    int fd;
    uint64_t size_bytes;
    int64_t modified_ns;
    Section data;    /* as declared, so it may reach past the end of the file */
    bool unfinished; /* perf never came back to fill in the header */
    /* The pipe form leaves these empty, and sends the same as records. */
    Section attrs;
    uint64_t attr_bytes;
    uint64_t features; /* a bit for each of the first 64 */
} PerfFile;

/* What comes from a pipe is first copied to a nameless temporary file. */
bool input_open(PerfFile *input, const char *path, ImportProgress progress, GError **error);
void input_clear(PerfFile *input);

bool input_holds(const PerfFile *input, Section section);
/* The bytes of a section that it holds, for the caller to free; NULL where reading fails. */
void *input_read_section(const PerfFile *input, Section section);
Section input_take_section(Cursor *cursor);

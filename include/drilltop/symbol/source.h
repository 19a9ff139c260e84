/* Source files, whose paths come from binaries and recordings and so are not trusted. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SOURCE_MAX_BYTES (32 << 20)

/* A counted reference. */
typedef struct {
    char *text;
    GPtrArray *lines; /* into `text`, without their ends; line 1 is at index 0 */
    uint64_t hash;    /* of the lines, so a byte order mark or CRLF does not change it */
    int64_t modified_wall_ns;
} SourceText;

/*
 * NULL unless it is a regular file that, once links are followed, is named as source code is or
 * lies in a folder called `include`. That keeps a crafted path from reaching keys, devices or
 * /proc.
 */
SourceText *source_read(const char *path);
SourceText *source_ref(SourceText *source);
void source_unref(SourceText *source);

/* When an open file was last written, or 0. */
int64_t source_modified_wall_ns(int fd);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceText, source_unref)

/*
 * Writes a file so that the old one of that name is kept until the new one is complete and on the
 * disk. A pipe, a device or one of the process's own descriptors is written to directly.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct OutputFile OutputFile;

typedef enum {
    /* As a shell's `>` would: symbolic links are followed, and an old file's mode is kept. */
    OUTPUT_REPORT,
    /* For a folder that another program watches. It takes the place of a link or a pipe too. */
    OUTPUT_WATCHED,
    /* Mode 0600. It takes the place of a link, so that no link leads root's writes elsewhere. */
    OUTPUT_RECORDING,
    /*
     * The same, but it has its name from the start, so that it can be read while it grows and
     * survives a kill. Meanwhile the old file is kept as NAME.drilltop-old.
     */
    OUTPUT_LIVE_RECORDING,
} OutputKind;

/* The open descriptor that "-", "/dev/stdout", "/dev/fd/3" or a link to one means, or -1. */
int output_descriptor(const char *path);
/* Whether `path` is such a descriptor, a pipe or a character device. */
bool output_is_stream(const char *path);

/* Without `replace`, a file that has the name by the time it is needed makes it fail. */
OutputFile *output_file_open(const char *path, OutputKind kind, bool replace, GError **error);
/* A recording is written through its descriptor, and the other kinds through their stream. */
int output_file_fd(const OutputFile *file);
FILE *output_file_stream(const OutputFile *file);

/* Syncs the file, gives it its name and frees `file`. If that fails, it is discarded. */
bool output_file_commit(OutputFile *file, GError **error);
/*
 * Frees `file` and leaves the old one under the name. What a live recording holds is kept: as
 * NAME.drilltop-part if the old file needs the name. `error`, if it is set, is told so.
 */
void output_file_discard(OutputFile *file, GError **error);

/* fsync(), but a file system that lacks it is no failure. False with errno. */
bool output_sync(int fd);
/* The same for the folder at `path` from `base_fd`, if it can be opened for reading. */
bool output_sync_folder(int base_fd, const char *path);

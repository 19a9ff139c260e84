/*
 * Locks a recorder's folder, makes its files and deletes old ones. It deletes only a regular file
 * that belongs to its own user, and whose meta says that it was recorded under that name.
 */
#pragma once

#include "drilltop/store/recorder.h"

typedef struct Retention Retention;

/* One of the folder's files. */
typedef struct {
    char *name;
    int fd; /* -1 once it is closed; an open file is never deleted */
    uint64_t size_bytes;
    int64_t written_wall_ns;
} RetainedFile;

/* Makes the folder if need be, locks it, and finds the files of earlier runs. */
Retention *retention_open(const char *path, const FolderOptions *options, GError **error);
void retention_free(Retention *retention);

/* A new file, which lasts until it is closed. NULL with errno. */
RetainedFile *retention_create(Retention *retention, int64_t wall_ns);
/* Deletes what is too old or in the way, and appends. Returns 0 or an errno. */
int retention_append(Retention *retention, RetainedFile *file, const uint8_t *bytes,
                     size_t size_bytes);
/* Syncs the file and the folder, or deletes a file not worth keeping. Returns 0 or an errno. */
int retention_close(Retention *retention, RetainedFile *file, bool keep);

/* What the folder can hold: its limit, or less on a small disk. */
uint64_t retention_capacity_bytes(const Retention *retention);
/* Any thread may ask. It changes when a deleted folder is made again. */
int retention_folder_fd(const Retention *retention);

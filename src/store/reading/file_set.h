/* Chooses the files that make up a timeline, in their order, and says why it leaves others out. */
#pragma once

#include "../format/meta.h"

/* A file that has been accepted. */
typedef struct {
    char *name;
    int fd;       /* at the start */
    json_t *head; /* its first CHUNK_META */
} InputFile;

void input_file_free(InputFile *input_file);

typedef struct FileSet FileSet;

/*
 * `path` is a folder, or one file, which is followed by any that takes its place. Only a file set
 * that is `growing` may be empty, or finds files that come later.
 */
FileSet *file_set_new(const char *path, uint64_t backlog_bytes, bool growing, GError **error);
void file_set_free(FileSet *set);

/* The head of the newest file when it was made; NULL if there was none. */
const json_t *file_set_newest_head(const FileSet *set);
/* For the caller to free. NULL where there is no further file for now. */
InputFile *file_set_next(FileSet *set);
/* A CHUNK_META that tells what has been left out since the last call, or NULL. */
Chunk *file_set_take_notices(FileSet *set);

/* The files of a folder that `--record DIR/` fills: their names, and how each says what it is. */
#pragma once

#include "../format/meta.h"

#define FOLDER_MAX_NUMBER 99999999

/* Such as "00000012-2031-05-17T031000Z.drill". The number keeps the order if the clock does not. */
char *folder_file_name(uint32_t number, int64_t wall_ns);

/* -1 with an error. */
int folder_open(const char *path, GError **error);
/* The names of that form in their order, or NULL. It counts the other recordings in `others`. */
GPtrArray *folder_list(int folder_fd, const char *path, uint32_t *others, GError **error);
/* A file's *head* is its first intact CHUNK_META. NULL with an error. It rewinds `fd`. */
json_t *folder_read_head(int fd, const char *name, GError **error);

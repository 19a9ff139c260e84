/* Finds out what would be lost if a file were replaced. Nothing here changes a file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Whether `path` leads to the file `input`, or to one of the recordings of that folder. "-" is
 * standard output as `path` and standard input as `input`, which may also be NULL.
 */
bool overwrite_hits_input(const char *path, const char *input);
/* Refuses a file that a drilltop is still writing and, without `force`, any recording. */
bool overwrite_check(const char *path, bool force, GError **error);
/* Makes overwrite_check() refuse the file, in every process, until `fd` is closed. */
void overwrite_forbid(int fd);

/*
 * For a file that is open with O_APPEND and was given `written_bytes`: "deleted or replaced",
 * "truncated or overwritten", or NULL if it is intact. A file that was renamed is intact.
 */
const char *overwrite_detect(int fd, uint64_t written_bytes);

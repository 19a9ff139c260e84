/* Names, saves and prunes the recordings that triggers make. */
#pragma once

#include "drilltop/query/save.h"

/* Beside the recording, or the current folder where `record` is NULL or a stream. */
char *trigger_files_default_folder(const char *record);
/* Creates the folder if it is missing, and checks that it is writable. */
bool trigger_files_prepare(const char *folder, GError **error);

/*
 * Saves the excerpt under a new name, made of the moment and the metric, and returns its path.
 * The file has that name only once it is whole.
 */
char *trigger_files_save(const char *folder, Store *store, const Excerpt *excerpt, int64_t wall_ns,
                         const char *metric, GError **error);
/* Deletes the oldest, but never `kept`, until they take at most `limit_bytes`. Returns how many. */
uint32_t trigger_files_prune(const char *folder, uint64_t limit_bytes, const char *kept);

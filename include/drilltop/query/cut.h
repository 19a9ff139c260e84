/* The `cut` command: saves a window, or only some processes or labels in it, as a recording. */
#pragma once

#include "drilltop/query/query.h"

/* A process has to meet each of `pids`, `comm` and `cgroup` that is set, as in a Filter. */
typedef struct {
    TimeRange window;
    const int32_t *pids;
    size_t pid_count;
    const char *comm;
    const char *cgroup;
    ArgumentPolicy arguments;
    const LabelFilter *labels;
    uint32_t label_count;
} Cut;

/* Fails with ERROR_USAGE, and makes no file, where the window has no such process. */
bool cut_save(Store *store, const Cut *cut, const char *path, bool overwrite, GError **error);

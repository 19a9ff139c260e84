/* Asks for a file name and writes history to it, on a thread of its own. */
#pragma once

#include <stdatomic.h>

#include "drilltop/store/store.h"
#include "view.h"

/* Starts zeroed. */
typedef struct {
    TimeRange range; /* empty for all history */
    char *path;
    bool overwrite;
    GThread *thread;
    Store *snapshot;
    GError *error;
    atomic_bool done;
} SaveJob;

void save_job_ask(App *app, TimeRange range);
/* Tells the user when the file is written. Call it for each frame. */
void save_job_check(App *app);
/* Waits for a file that is being written. False, with the error, if that fails. */
bool save_job_finish(SaveJob *job, GError **error);
void save_job_clear(SaveJob *job);

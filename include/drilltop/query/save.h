/* Writes a stretch of a store as a recording of its own. */
#pragma once

#include "drilltop/query/query.h"

/* Some of a store's tasks and metrics. */
typedef struct {
    bool (*has_task)(const Task *task, void *user);
    bool (*has_metric)(const Metric *metric, void *user);
    void *user;
    const char *scope; /* replaces the run's */
} Subset;

typedef struct {
    TimeRange range;
    /* NULL for all. Else the store's notices stay behind, since they can name any process. */
    const Subset *subset;
    ArgumentPolicy arguments; /* if unstated, the run's own, or else ARGUMENTS_MASKED */
    const Notice *notices;    /* to come first */
    size_t notice_count;
    const LabelFilter *labels; /* that a sample has to pass */
    uint32_t label_count;
} Excerpt;

/* Waits for the disk: a screen calls it from another thread, on a store_snapshot(). */
bool store_save_excerpt(Store *store, const Excerpt *excerpt, const char *path, bool overwrite,
                        GError **error);
/* The same with all that the range holds. */
bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error);

/*
 * Saves part of a store as a recording of its own, called an *excerpt*. It is used by `cut`, by
 * triggers, and by the screen's save key.
 *
 * An excerpt is meant to be shared, so its samples are encoded afresh instead of copying chunks:
 * the file then holds no task, stack or name from outside the chosen part.
 */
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
    /*
     * NULL for everything. With a subset the store's notices are left out: they can name any
     * process.
     */
    const Subset *subset;
    ArgumentPolicy arguments; /* if unstated, the run's own, or else ARGUMENTS_MASKED */
    const Notice *notices;    /* written before the store's own */
    size_t notice_count;
    const LabelFilter *labels; /* that a sample has to pass */
    uint32_t label_count;
} Excerpt;

/* Waits for the disk: a screen calls it from another thread, on a store_snapshot(). */
bool store_save_excerpt(Store *store, const Excerpt *excerpt, const char *path, bool overwrite,
                        GError **error);
/* The same with all that the range holds. */
bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error);

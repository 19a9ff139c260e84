/*
 * What changed between two windows, of one store or of two. All weights are per second, and results
 * borrow from both sides. docs/internals/methods.md has the method.
 */
#pragma once

#include "drilltop/query/calltree.h"
#include "drilltop/query/hotspots.h"

typedef struct {
    Store *store;
    TimeRange window;
    const Profile *profile; /* NULL, like the tally, where only metrics are compared */
    const Tally *tally;
} DiffSide;

typedef struct {
    DiffSide before;
    DiffSide after;
} Diff;

typedef enum {
    VERDICT_NOISE,
    VERDICT_TOO_FEW, /* not significant, though a large change cannot be ruled out */
    VERDICT_REAL,
} Verdict;

typedef struct {
    Hotspot row;   /* the later side's, or the earlier one's where it has gone */
    double before; /* self */
    double after;
    double total_before;
    double total_after;
    double noise; /* the standard deviation of after − before that sampling alone would give */
    Verdict verdict;
} Change;

typedef struct {
    const Metric *metric;
    double before; /* means */
    double after;
    double size; /* from 0 to 1, comparable between metrics */
    bool significant;
} MetricChange;

/* The stretch of the same length just before `window`, as far as the store has it. */
TimeRange diff_stretch_before(const Store *store, TimeRange window);

/* A GArray of Change, largest first. Rows match by name, so pids and addresses may differ. */
GArray *diff_hotspots(const Diff *diff, GroupBy group);
/*
 * A GArray of MetricChange for the metrics that both sides have. Significant ones come first, and
 * then the largest.
 */
GArray *diff_metrics(const Diff *diff);

/* How one node of the later side's tree has changed. */
typedef struct {
    double before; /* total */
    double after;
    Verdict verdict;
} NodeChange;

/* One for each node of calltree_top_down(the later tally, true), for the caller to free. */
NodeChange *diff_tree(const Diff *diff, const CallTree *after);

/* False for a peak, which does not grow with its window, so that it is compared as it is. */
bool diff_is_per_second(const Profile *profile);
/* "12.5 ms/s", or with the sign "+12.5 ms/s". */
ShortText diff_format_rate(const Profile *profile, double rate, bool with_sign, bool ascii);
/* "+20%", "x12", "new" or "gone". */
ShortText diff_format_ratio(double before, double after);
/* "real", "noise" or "too few". */
const char *diff_verdict_name(Verdict verdict);

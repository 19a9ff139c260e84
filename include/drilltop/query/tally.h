/*
 * A *tally* is the samples of one query, added up by stack, process and thread. Hotspots, call
 * trees, flame graphs and diffs are all derived from it, so the samples are read only once.
 *
 * A function's *self* weight is that of the samples taken in it. Its *total* weight is that of all
 * stacks that contain it, each counted once. Functions are identified by module and name, so that a
 * window can span segments and a diff can span builds.
 *
 * A tally owns its strings, which are untrusted raw bytes, and does not need the store once made.
 */
#pragma once

#include "drilltop/query/query.h"

typedef struct {
    const char *name;
    const char *module;
    FrameKind kind;
    uint32_t index;          /* dense within the tally */
    bool inlined;            /* only ever seen inlined */
    bool recursive;          /* some stack holds it twice */
    SourceFrame place;       /* in a tally by line, where it is a line; else zeros */
    const char *module_path; /* the same as `module` where that is no file */
} Function;

typedef struct {
    uint64_t weight;
    uint64_t samples;
    uint64_t truncated; /* samples whose stack does not reach its root */
    Losses losses;      /* in the window, whatever the filter */
    uint64_t thinned;   /* samples that stand for others too */
    bool counts_calls;  /* see PROFILE_COUNTS_CALLS */
} TallyTotals;

/* A module with sampled addresses that have no name. */
typedef struct {
    const char *module;
    const char *advice; /* what is wrong and what would fix it, in one line */
    uint64_t weight;    /* of the samples whose leaf is such an address */
} MissingNames;

typedef enum {
    GROUP_FUNCTION,
    GROUP_MODULE,
    GROUP_PROCESS,
    GROUP_THREAD,
    GROUP_CPU,
    GROUP_CGROUP,
    GROUP_LINE,
    GROUP_LABEL, /* the query's group_label */
    GROUP_COUNT,
} GroupBy;

typedef struct Tally Tally;

Tally *tally_new(Store *store, const Query *query);
/*
 * The same, for a tally that hotspots_list() can group that way. A tally by line has source lines
 * in place of functions. Grouping by line, thread, CPU or a label that rollups lack reads every
 * sample, which is slow for a long window.
 */
Tally *tally_new_by(Store *store, const Query *query, GroupBy group);
/* Whether the tally can be grouped that way. */
bool tally_serves(const Tally *tally, GroupBy group);
void tally_free(Tally *tally);

const TallyTotals *tally_totals(const Tally *tally);
/* NULL if no stack contains it. Of several matches, an exact name wins, and then the heaviest. */
const Function *tally_find_function(const Tally *tally, const char *name, const char *module);
/* Heaviest first. NULL past the last. */
const MissingNames *tally_missing_names(const Tally *tally, uint32_t index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

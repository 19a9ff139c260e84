/*
 * Query results, kept between frames. A result is computed again when its scope changes. When only
 * the data has changed, the refresh is delayed in proportion to its cost, so that a live screen
 * uses little CPU.
 */
#pragma once

#include "drilltop/query/processes.h"
#include "scope.h"

typedef struct SharedTally SharedTally;

/* The tally of a scope, and what is shown with it. Starts zeroed. */
typedef struct {
    SharedTally *shared; /* owns `tally` and `holders`; reference-counted */
    bool ready;          /* false where the query was interrupted, and there is then no tally */
    const Tally *tally;  /* NULL where the store has no profile */
    const Profile *profile;
    const char *name;    /* of the profile, or of its part */
    const char *holders; /* for time spent waiting for a CPU, who held the CPUs; else NULL */
    uint64_t idle_weight;
    bool in_downtime;
    Scope scope;
    uint64_t revision;
    uint64_t names_revision;
    bool unfinished;     /* samples of the window could still arrive */
    uint64_t refresh_ns; /* it is not refreshed before this */
    uint64_t due_ns;     /* when to call again, or UINT64_MAX */
} CachedTally;

/*
 * `names_revision` changes whenever names arrive. `latest` keeps the result of the last call, so
 * that another view of the same samples can reuse it. Returns whether the old tally is gone, and
 * with it all that pointed into it.
 */
bool cached_tally_update(CachedTally *cached, CachedTally *latest, Store *store, const Scope *scope,
                         uint64_t names_revision, uint64_t now_ns);
void cached_tally_clear(CachedTally *cached);
bool cached_tally_has_samples(const CachedTally *cached);

/* The process table of a scope. Starts zeroed. */
typedef struct {
    ProcessTable *table; /* NULL where the query was interrupted */
    ProcessKey key;
    Scope scope;
    uint64_t usage_end_ns; /* of the store, when it was made */
    uint64_t watermark_ns; /* of the store, when it was made */
    uint64_t refresh_ns;   /* new data causes no refresh before this */
} CachedProcesses;

/* Returns whether the old table, or its order, is gone. */
bool cached_processes_update(CachedProcesses *cached, Store *store, const Scope *scope,
                             bool by_cgroup, ProcessKey key, uint64_t now_ns);
void cached_processes_clear(CachedProcesses *cached);

/*
 * How long to wait before repeating a query that began at `began_ns` and has just ended:
 * `cost_ratio` times as long as it took, and at least `least_ns`.
 */
uint64_t refresh_delay_ns(uint64_t began_ns, uint64_t least_ns, uint64_t cost_ratio);

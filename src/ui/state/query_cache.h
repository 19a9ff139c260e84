/* The results that views show, each kept until it is out of date. */
#pragma once

#include "drilltop/query/processes.h"
#include "scope.h"

typedef struct SharedTally SharedTally;

/* All zeros is none yet. */
typedef struct {
    SharedTally *shared; /* owns the tally and the holders, for all Sums that share them */
    bool ready;          /* false where the query was interrupted, and there is then no tally */
    const Tally *tally;  /* NULL where the store has no profile */
    const Profile *profile;
    const char *name;    /* of the profile, or of its part */
    const char *holders; /* for `queued`, who held the CPUs; else NULL */
    uint64_t idle_weight;
    bool in_downtime;
    Scope scope;
    uint64_t revision;
    uint64_t names_revision;
    bool unfinished;     /* samples of the window could still arrive */
    uint64_t refresh_ns; /* it is not made again before this */
    uint64_t due_ns;     /* when to call again, or UINT64_MAX */
} CachedTally;

/*
 * `names_revision` changes whenever names arrive. `latest` shares the result of the last call, so
 * that a view of the same samples need not count them again. Returns whether the old tally is gone.
 */
bool cached_tally_update(CachedTally *cached, CachedTally *latest, Store *store, const Scope *scope,
                         uint64_t names_revision, uint64_t now_ns);
void cached_tally_clear(CachedTally *cached);
bool cached_tally_has_samples(const CachedTally *cached);

/* All zeros is none yet. */
typedef struct {
    ProcessTable *table; /* NULL where the query was interrupted */
    ProcessKey key;
    Scope scope;
    uint64_t usage_end_ns; /* of the store, when it was made */
    uint64_t watermark_ns; /* the store's, when they were added up */
    uint64_t refresh_ns;   /* new data does not make it again before this */
} CachedProcesses;

/* Returns whether the old table, or its order, is gone. */
bool cached_processes_update(CachedProcesses *cached, Store *store, const Scope *scope,
                             bool by_cgroup, ProcessKey key, uint64_t now_ns);
void cached_processes_clear(CachedProcesses *cached);

/*
 * How long to leave a result alone whose making began at `began_ns` and has just ended: at least
 * `least_ns`, and so long that keeping it fresh takes one part in `cost_ratio` of the time.
 */
uint64_t refresh_delay_ns(uint64_t began_ns, uint64_t least_ns, uint64_t cost_ratio);

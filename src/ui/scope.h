/* Which samples a view is about, and their sums, kept until they are out of date. */
#pragma once

#include "drilltop/query/explain.h"

/* How long after the counters of the same time a sample may still arrive. */
#define SAMPLE_DELAY_NS (2 * NS_PER_S)

/* A plain value: its strings are interned, so it outlives any tally and any chunk. */
typedef struct {
    const char *profile; /* by name; `cpu` stands in where that is NULL or absent */
    TimeRange window;
    Filter filter;
    const char *trail; /* the steps that narrowed the filter, each after a newline; or NULL */
} Scope;

/* The same scope with another filter, whose strings may be borrowed, and one more step. */
Scope scope_narrow(const Scope *scope, const Filter *filter, const char *step);
/* Its profile is NULL where the store has none at all. */
Query scope_query(const Scope *scope, const Store *store);
/* Whether both have the same profile and filter. */
bool scope_same_samples(const Scope *a, const Scope *b);

/* All zeros is none yet. */
typedef struct {
    Tally *tally; /* NULL where the store has no profile */
    const Profile *profile;
    const char *name; /* of the profile, or of its part */
    char *holders;    /* for `queued`, who held the CPUs; else NULL */
    uint64_t idle_weight;
    Scope scope;
    uint64_t revision;
    uint64_t names_revision;
    bool unfinished;   /* samples of the window could still arrive */
    uint64_t again_ns; /* it is not made again before this */
    uint64_t due_ns;   /* when to call again, or UINT64_MAX */
} Sums;

/* `names_revision` changes whenever names arrive. Returns whether the tally is a new one. */
bool sums_update(Sums *sums, Store *store, const Scope *scope, uint64_t names_revision,
                 uint64_t now_ns);
void sums_clear(Sums *sums);

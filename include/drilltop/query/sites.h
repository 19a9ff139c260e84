/*
 * The sums of one query by address, from which annotations, loops and histograms are derived. Like
 * a tally, they own their strings and do not depend on the store once made.
 */
#pragma once

#include "drilltop/disasm/graph.h"
#include "drilltop/query/query.h"

typedef struct {
    uint64_t self;
    uint64_t total;   /* of the stacks that hold it, each counted once */
    uint64_t samples; /* behind `self` */
} Heat;

/* A stretch of code that one symbol covers. A function may be several, such as f and f.cold. */
typedef struct {
    Module module;
    const char *module_name;
    const char *name;
    uint64_t start;
    uint64_t size_bytes; /* 0 where unknown */
    Heat heat;
    uint32_t depth; /* the most times that one stack holds it */
} Routine;

/* An address in some stack. */
typedef struct {
    uint32_t index;
    const Routine *routine;
    uint64_t address;
    SourceFrame *levels; /* at least one; the first is named as the routine is */
    uint32_t level_count;
    const Routine *callee; /* the heaviest that was seen below it, or NULL */
    Heat heat;
} Site;

typedef struct {
    GPtrArray *routines; /* largest `total` first */
    GPtrArray *all;      /* of Site, by index */
    uint64_t weight;
    GArray *visits; /* the stacks, for sites_credit() */
    GStringChunk *strings;
} Sites;

Sites *sites_new(Store *store, const Query *query);
void sites_free(Sites *sites);

/* Makes a site count towards a `total` and, where it is `own`, towards `self` and `samples`. */
typedef struct {
    const Site *site;
    Heat *heat;
    bool own;
} Credit;

GArray *credits_new(void);
void credits_add(GArray *credits, const Site *site, Heat *heat, bool own);
/* For the loops around the site. `loops` has a Heat for each of the graph's. */
void credits_add_loops(GArray *credits, const Site *site, const Graph *graph, Heat *loops);
/* A stack adds to a total once, however many of its sites are credited to it. */
void sites_credit(const Sites *sites, const GArray *credits);

/* Whether both lie in the same binary. */
bool routine_shares_module(const Routine *a, const Routine *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)

/*
 * The samples of one query, added up by code address. Annotations, hot loops and address histograms
 * are derived from these sums. Like a tally, they do not need the store once made.
 *
 * A *site* is an address that occurs in some stack. A *routine* is the range of code that one
 * symbol covers. To weigh any group of sites, such as a line or a loop, *credit* each site to the
 * group's Heat and call sites_credit(), which counts a stack only once even if it passes through
 * several of the group's sites.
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
    GArray *visits; /* the call tree of sites, for sites_credit() */
    GStringChunk *strings;
} Sites;

Sites *sites_new(Store *store, const Query *query);
void sites_free(Sites *sites);

/* Makes a site count towards `heat->total` and, if `own`, also towards its `self` and `samples`. */
typedef struct {
    const Site *site;
    Heat *heat;
    bool own;
} Credit;

GArray *credits_new(void);
void credits_add(GArray *credits, const Site *site, Heat *heat, bool own);
/* Credits the site to each loop around it. `loops` has a Heat for each loop of the graph. */
void credits_add_loops(GArray *credits, const Site *site, const Graph *graph, Heat *loops);
/* Adds the sites' weights to the Heats that they are credited to. */
void sites_credit(const Sites *sites, const GArray *credits);

/* Whether both lie in the same binary. */
bool routine_shares_module(const Routine *a, const Routine *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)

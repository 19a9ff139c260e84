/* The inside of a Tally, for the tables and trees that are derived from it. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/query/calltree.h"

typedef struct {
    uint64_t weight;
    uint64_t samples;
    double squares; /* the sum of squared weights */
} Amount;

static inline void amount_add(Amount *amount, Amount more)
{
    amount->weight += more.weight;
    amount->samples += more.samples;
    amount->squares += more.squares;
}

/* What one process did in one stack. */
typedef struct {
    uint32_t process;
    uint32_t node; /* in the tally's tree */
    Amount amount;
} Share;

typedef struct {
    Task task;
    uint32_t process; /* the index of its process's first task */
    Amount amount;
} TallyTask;

struct Tally {
    TallyTotals totals;
    bool by_line;
    bool summed;           /* partly from sums, so `cpus` and the threads' amounts are not whole */
    GStringChunk *strings; /* equal texts are one pointer, so they can be keys */
    GPtrArray *functions;
    GArray *function_totals; /* uint64_t by function */
    GArray *tasks;
    GArray *shares;
    GArray *cpus; /* Amount by CPU + 1; the first is for samples without a CPU */
    GArray *missing;
    CallTree *tree;
};

/*
 * Adds each node's total to totals[keys[its function's index]], unless a caller above it has the
 * same key; in that case it sets `nested`, which may be NULL, for that key.
 */
void sums_count_once(const CallTree *tree, const uint32_t *keys, uint32_t key_count,
                     uint64_t *totals, bool *nested);

/* The inside of a Tally, for the tables and trees that are derived from it. */
#pragma once

#include "trie.h"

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

typedef struct {
    Task task;
    uint32_t process; /* the index of its process's first task */
    Amount amount;
} TallyTask;

typedef struct {
    Amount self;
    uint64_t total;
} FunctionSums;

/* The samples with one value of the label that a tally is grouped by. */
typedef struct {
    const char *text;
    uint32_t task; /* for a task label, its index in the tally plus one; else 0 */
    Amount amount;
} LabelSums;

struct Tally {
    TallyTotals totals;
    bool by_line;
    bool used_rollups;     /* rollups were used, so CPUs and threads are incomplete */
    GStringChunk *strings; /* equal texts are one pointer, so they can be keys */
    GPtrArray *functions;
    GArray *function_sums;
    GArray *tasks;
    GArray *cpus; /* Amount by CPU + 1; the first is for samples without a CPU */
    GArray *missing;
    const char *label; /* that it is grouped by, or NULL */
    GArray *label_sums;
    Trie trie;
};

/* Adds the query's samples to an empty tally. */
void aggregate_samples(Tally *tally, Store *store, const Query *query, GroupBy group);

/* The tally's own copy of the text. */
static inline const char *tally_keep(const Tally *tally, const char *text)
{
    return g_string_chunk_insert_const(tally->strings, text);
}

/* NULL for the root. */
static inline const Function *tally_function_at(const Tally *tally, uint32_t call)
{
    const uint32_t function = tally->trie.calls[call].function.key;
    return call != CALL_ROOT ? g_ptr_array_index(tally->functions, function) : NULL;
}

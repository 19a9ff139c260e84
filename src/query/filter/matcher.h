/*
 * Applies a query's filter and part to the samples of one dictionary. It judges each task, stack
 * and string once, so that a sample costs only a few look-ups.
 */
#pragma once

#include "data_reader.h"
#include "drilltop/query/query.h"

/* A test of one label, made ready for a dictionary. */
typedef struct {
    int32_t label;
    uint8_t *verdicts; /* by the id of a string, task or stack; NULL for a number */
    const LabelFilter *filter;
} LabelTest;

/* Only `query` is set at first. */
typedef struct {
    const Query *query;
    const Dictionary *dictionary;
    /* Verdicts by id. NULL where the filter does not look at tasks, or at stacks. */
    uint8_t *tasks;
    uint8_t *stacks;
    LabelTest tests[FILTER_MAX_LABELS + 2]; /* the filter's, the part's, and that of idling */
    uint32_t test_count;
    DataReader *data; /* NULL where the filter names no object */
    GString *scratch;
} Matcher;

/* Starts on a dictionary, and lets go of the one before. */
void matcher_begin(Matcher *matcher, const Dictionary *dictionary);
void matcher_clear(Matcher *matcher);
/* By the parts of the filter that name tasks. */
bool matcher_task_fits(const Filter *filter, const Task *task);

/* Whether the query can judge sums, which know neither threads, CPUs, addresses nor most labels. */
bool matcher_fits_rollups(const Query *query);
/* And whether it takes or leaves all threads of each process of this rollup dictionary alike. */
bool matcher_fits_rollup_dictionary(const Filter *filter, const Dictionary *rollup_dictionary);
/* Whether it needs nothing of a dictionary but the tasks and the strings. */
bool matcher_ignores_stacks(const Query *query);

/* For matcher_accepts(). */
bool matcher_number_fits(const Matcher *matcher, const LabelTest *test, uint64_t number);
bool matcher_object_fits(const Matcher *matcher, const SampleBlock *block, size_t index);

static inline bool matcher_labels_fit(const Matcher *matcher, const SampleBlock *block,
                                      size_t index)
{
    for (const LabelTest *test = matcher->tests; test < matcher->tests + matcher->test_count;
         test++) {
        const uint64_t value = sample_label(block, test->label, index);
        if (test->verdicts != NULL ? !test->verdicts[value]
                                   : !matcher_number_fits(matcher, test, value))
            return false;
    }
    return true;
}

static inline bool matcher_accepts(const Matcher *matcher, const SampleBlock *block, size_t index)
{
    const Query *query = matcher->query;
    return range_contains(query->window, block->time_ns[index]) &&
           (query->filter.cpu == FILTER_ANY || block->cpu[index] == (uint64_t)query->filter.cpu) &&
           (matcher->tasks == NULL || matcher->tasks[block->task[index]]) &&
           (matcher->stacks == NULL || matcher->stacks[block->stack[index]]) &&
           matcher_labels_fit(matcher, block, index) &&
           (matcher->data == NULL || matcher_object_fits(matcher, block, index));
}

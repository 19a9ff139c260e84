/*
 * Decides which samples match a query. A window can have millions of samples but far fewer distinct
 * tasks, stacks and strings, so the matcher tests each of those once for each dictionary and keeps
 * the *verdicts* in arrays. A sample then costs a few array look-ups.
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
    bool takes_all; /* of the samples in the window */
    bool tests_labels;
    /* Verdicts by id. NULL where the filter does not look at tasks, or at stacks. */
    uint8_t *tasks;
    uint8_t *stacks;
    LabelTest tests[FILTER_MAX_LABELS + 2]; /* the filter's, the part's, and IDLE_LABEL's */
    uint32_t test_count;
    DataReader data; /* used only where the filter names an object */
    GString *scratch;
} Matcher;

/* Starts on a dictionary, and lets go of the one before. */
void matcher_begin(Matcher *matcher, const Dictionary *dictionary);
void matcher_clear(Matcher *matcher);
/* Whether the task passes the filter's tests of processes and threads. */
bool matcher_task_fits(const Filter *filter, const Task *task);

/* Whether rollups can answer the query. They lack threads, CPUs, addresses and most labels. */
bool matcher_fits_rollups(const Query *query);
/* Rollups merge a process's threads, so the filter must also take all of them or none. */
bool matcher_fits_rollup_dictionary(const Filter *filter, const Dictionary *rollup_dictionary);
/* Whether it needs nothing of a dictionary but the tasks and the strings. */
bool matcher_ignores_stacks(const Query *query);

/* Whether the sample passes the tests of its labels, and of the data object that they name. */
bool matcher_labels_fit(const Matcher *matcher, const SampleBlock *block, size_t index);

/* This runs for every sample. Most queries test nothing but the time, so that case is first. */
static inline bool matcher_accepts(const Matcher *matcher, const SampleBlock *block, size_t index)
{
    const Query *query = matcher->query;
    if (!range_contains(query->window, block->time_ns[index]))
        return false;
    return matcher->takes_all ||
           ((query->filter.cpu == FILTER_ANY || block->cpu[index] == (uint64_t)query->filter.cpu) &&
            (matcher->tasks == NULL || matcher->tasks[block->task[index]]) &&
            (matcher->stacks == NULL || matcher->stacks[block->stack[index]]) &&
            (!matcher->tests_labels || matcher_labels_fit(matcher, block, index)));
}

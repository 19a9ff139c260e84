/* Applies a filter to one segment's samples, judging each task and each stack once. */
#pragma once

#include "data/objects.h"
#include "drilltop/query/query.h"

typedef struct {
    const Filter *filter;
    TimeRange window;
    const Dictionary *dictionary;
    /* Verdicts by id. NULL where the filter does not look at tasks, or at stacks. */
    uint8_t *tasks;
    uint8_t *stacks;
    GString *scratch;      /* NULL where the filter does not look at data */
    uint32_t judged_flags; /* of these SampleFlag bits, a sample has just the wanted ones */
    uint32_t wanted_flags;
} Matcher;

/* Starts on a segment, and lets go of the one before. */
void matcher_begin(Matcher *matcher, const Dictionary *dictionary);
void matcher_clear(Matcher *matcher);
/* By the parts of the filter that name tasks. */
bool matcher_task_fits(const Filter *filter, const Task *task);

/* Whether the filter can judge sums, which know neither threads, CPUs, addresses nor data. */
bool matcher_fits_sums(const Filter *filter);
/* And whether it takes or leaves all threads of each process of this outline alike. */
bool matcher_fits_outline(const Filter *filter, const Dictionary *outline);
/* Whether it needs nothing of a dictionary but the tasks. */
bool matcher_ignores_stacks(const Filter *filter);

static inline bool matcher_accepts(const Matcher *matcher, const SampleBlock *block, size_t index)
{
    return range_contains(matcher->window, block->time_ns[index]) &&
           (matcher->filter->cpu == FILTER_ANY ||
            block->cpu[index] == (uint64_t)matcher->filter->cpu) &&
           (block->flags[index] & matcher->judged_flags) == matcher->wanted_flags &&
           (matcher->tasks == NULL || matcher->tasks[block->task[index]]) &&
           (matcher->stacks == NULL || matcher->stacks[block->stack[index]]) &&
           (matcher->scratch == NULL ||
            data_filter_accepts(&matcher->filter->data, matcher->dictionary, block, index,
                                matcher->scratch));
}

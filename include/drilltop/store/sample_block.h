/* Samples as a reader gets them: in columns, with ids that a dictionary explains. */
#pragma once

#include "drilltop/model/sample.h"
#include "drilltop/store/dictionary.h"

/*
 * The samples are about in time order. One whose span crosses an edge of the range that was asked
 * for is cut to it. Others may lie wholly outside it.
 */
typedef struct {
    size_t count;
    const uint64_t *time_ns;
    const uint64_t *weight;
    const uint64_t *stack;
    const uint64_t *task;
    const uint64_t *cpu;
    const uint64_t *thinned;
    const uint64_t *span_ns;
    /*
     * By the label's index in the profile: a number, or the id of a string, a task or a stack.
     * Zero is no value.
     */
    const uint64_t *labels[PROFILE_MAX_LABELS];
    /* NULL unless the rows are a rollup; then how many samples each row stands for. */
    const uint64_t *samples;
    /* In a rollup: the root of the sum of their weights' squared distances from the mean. */
    const uint64_t *spread;
} SampleBlock;

/* The value of the label with that index, which may be profile_find_label()'s -1. */
static inline uint64_t sample_label(const SampleBlock *block, int32_t label, size_t index)
{
    return label >= 0 ? block->labels[label][index] : 0;
}

/* Without its task, stack and labels. */
static inline Sample sample_at(const SampleBlock *block, size_t index)
{
    return (Sample){block->time_ns[index], block->weight[index], (uint32_t)block->cpu[index],
                    block->thinned[index] != 0, block->span_ns[index]};
}

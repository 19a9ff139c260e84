/* Counts a query's samples into a tally. */
#pragma once

#include "sums.h"

/* A segment's sums know neither threads nor CPUs nor lines. */
static inline bool group_is_summed(GroupBy group)
{
    return group != GROUP_THREAD && group != GROUP_CPU && group != GROUP_LINE;
}

/* Fills the tally's empty tables, its totals and its trie. */
void counter_fill(Tally *tally, Store *store, const Query *query, GroupBy group);

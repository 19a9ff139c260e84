/* Counts a query's samples into a tally. */
#pragma once

#include "sums.h"

/* Fills the tally's empty tables, its totals and its trie. */
void counter_fill(Tally *tally, Store *store, const Query *query, GroupBy group);

/* The way from the store to every query that adds up samples. */
#pragma once

#include "drilltop/query/query.h"

/*
 * Visits the blocks of the query's profile that touch its window. It does not filter them. Where
 * the profile's total is a balance of allocations and releases, it gives what is left of each.
 */
void query_scan(Store *store, const Query *query, const SampleVisitor *visitor, void *user);

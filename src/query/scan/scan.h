/*
 * How every query reads its samples from the store. Most profiles are plain sums, and their blocks
 * pass straight through. A heap profile such as "still live" is a *balance*: allocations minus
 * releases. The scan works that out here, so that no query needs to know the difference.
 */
#pragma once

#include "drilltop/query/query.h"

/*
 * Visits the blocks of the query's profile that touch its window, without applying its filter. For
 * a balance, each allocation's weight is what is left of it.
 */
void query_scan(Store *store, const Query *query, const SampleVisitor *visitor, void *user);

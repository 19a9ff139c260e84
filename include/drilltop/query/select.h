/* Selects a profile or a part of one: by its name, or as the one that explains a metric. */
#pragma once

#include "drilltop/query/tally.h"

/*
 * All that --event can select in the store: each profile, and then each part of one. False past the
 * last. It sets only the query's profile and part.
 */
bool query_select_index(Query *query, const Store *store, uint32_t index);
/* What the query's profile or part means. */
const char *query_description(const Query *query);

/*
 * Sets the query's profile and its part from the name of either, as store_find_profile()
 * takes it. False, with the query as it was, where the store lacks that profile.
 */
bool query_select(Query *query, const Store *store, const char *name);
/* The name that selects it. It must have a profile. */
const char *query_name(const Query *query);

/* The name of the profile or part that explains the metric. A store may lack it. */
const char *metric_explained_by(const Metric *metric);

/*
 * The query that explains a chart: what metric_explained_by() names or, where the store lacks that,
 * the default profile, which may be NULL.
 */
Query query_explain(const Store *store, const Metric *metric, TimeRange window);

/* For a query of time spent waiting for a CPU: the tally of what ran meanwhile. Else NULL. */
Tally *query_cpu_holders(Store *store, const Query *query);
/* "cc1 512 (61%), make 498 (4%)", in raw bytes, for the caller to free; NULL if there are none. */
char *holders_describe(const Tally *holders, TimeRange window);

/* The weight that the query leaves out as idling, and that `blocked.all` would add. */
uint64_t query_idle_weight(Store *store, const Query *query);

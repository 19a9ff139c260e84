/*
 * A scope says which samples a view is about: a profile, a window of time and a filter. Drilling
 * down narrows it. The trail is the breadcrumb line that shows the user the steps so far.
 */
#pragma once

#include "drilltop/query/select.h"

/* It can be copied freely: its strings are interned, so it outlives any tally and any chunk. */
typedef struct {
    const char *profile; /* by name; where NULL or not recorded, the default profile is used */
    TimeRange window;
    Filter filter;
    const char *trail; /* the steps that narrowed the filter, each after a newline; or NULL */
} Scope;

/* The same scope with another filter, whose strings may be borrowed, and one more step. */
Scope scope_narrow(const Scope *scope, const Filter *filter, const char *step);
/* Its profile is NULL where the store has none at all. */
Query scope_query(const Scope *scope, const Store *store);
/* Whether both have the same profile and filter. */
bool scope_same_samples(const Scope *a, const Scope *b);
/* Whether both have the same window and filter. */
bool scope_same_window_and_filter(const Scope *a, const Scope *b);
/* The last step that narrowed it, or NULL. */
const char *scope_last_step(const Scope *scope);

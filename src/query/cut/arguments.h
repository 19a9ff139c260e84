/* Decides how much of each command line an excerpt keeps: all, secrets masked, or nothing. */
#pragma once

#include "drilltop/store/store.h"

typedef struct ArgumentFilter ArgumentFilter;

/* With ARGUMENTS_UNSTATED, each run's own policy holds, and a run that states none is masked. */
ArgumentFilter *argument_filter_new(Store *store, TimeRange range, ArgumentPolicy wanted);
void argument_filter_free(ArgumentFilter *filter);

/* The policy that the copy of this run has followed. */
ArgumentPolicy argument_filter_policy(const ArgumentFilter *filter, const Run *run);
/* The run's scope, for the caller to free. */
char *argument_filter_scope(const ArgumentFilter *filter, const Run *run);
/* The command line of a row of the process table, valid until the next call; or NULL. */
const char *argument_filter_command(const ArgumentFilter *filter, const Usage *usage,
                                    const Task *task);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArgumentFilter, argument_filter_free)

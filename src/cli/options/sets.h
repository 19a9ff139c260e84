/* The named sets of events and charts that --profile selects. */
#pragma once

#include "options.h"

/* A GArray of EventSet that starts with the built-in ones. */
GArray *sets_new(void);

/* The set that a section such as [profile db] is about; NULL for any other section. */
const char *sets_section_name(const char *section);
/* Takes a line of that section. A user's set replaces a built-in one of its name. */
bool sets_define(GArray *sets, const char *name, const char *key, const char *value,
                 GError **error);

/* Whether all the NULL-terminated names are sets. */
bool sets_check(const GArray *sets, char **names, GError **error);
/* Gathers the events and the charts of the options' profiles, which have passed the check. */
void sets_apply(Options *options);
/* The globs of those charts that stand for metrics. For the caller to free. */
char **sets_metrics(const Options *options);

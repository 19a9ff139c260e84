/* Reading the values of labels. */
#pragma once

#include "drilltop/query/query.h"

/*
 * For each id of a string in the dictionary, its index among `names`, or else `unknown`. For the
 * caller to free.
 */
uint8_t *labels_index_strings(const Dictionary *dictionary, const char *const *names, size_t count,
                              uint8_t unknown);
/* Whether rollups can answer for the label. They can for NULL, and for one that the profile lacks.
 */
bool label_is_rolled_up(const Profile *profile, const char *name);

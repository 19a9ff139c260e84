/*
 * All that a reader knows of format version 1, which had no labels. Its profiles were known by
 * their names, and its samples had fixed columns and flags. This makes both look like today's.
 */
#pragma once

#include "drilltop/store/dictionary.h"
#include "rows.h"

/* Adds the description that a profile of that name would have had. */
void version1_describe(Profile *profile);
/* The label values that version 1 implied. `id` is below STRING_FIRST. */
const char *version1_string(uint32_t id);
/* Moves flags and fixed columns into the columns of the profile's labels. */
void version1_upgrade_rows(Rows *rows, const Profile *profile, const Dictionary *dictionary);

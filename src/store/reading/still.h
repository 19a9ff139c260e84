/* The same walk over a folder for store_open(). */
#pragma once

#include "drilltop/store/follower.h"

/*
 * It ends with the files that are there now, and leaves bulky chunks on the disk. `checked_bytes`
 * is where the sum that parser_skim() keeps starts.
 */
Follower *follower_open_still(const char *folder, uint64_t checked_bytes, GError **error);

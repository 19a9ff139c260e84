/* A run's notices, as the JSON array that each CHUNK_META carries. */
#pragma once

#include "../format/meta.h"

/*
 * Adds the notice unless the list has it. Returns whether the list has changed.
 *
 * The list holds MAX_NOTICES. A complaint that repeats with another name or number each time must
 * not crowd out a different one, so such repeats stop early. Leaving any out is a notice too.
 */
bool notice_list_add(json_t *list, const Notice *notice);

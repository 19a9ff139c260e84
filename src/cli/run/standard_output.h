/* Keeps all else out of a recording that goes to standard output. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int fd;
    bool merged; /* standard error is the same file, as after 2>&1 */
} Withheld;

/* Puts standard error in its place, for a command to inherit. If merged, both go nowhere. */
bool standard_output_withhold(Withheld *withheld, GError **error);
/* A merged standard error comes back only where nothing is `recording`. */
void standard_output_restore(const Withheld *withheld, bool recording);

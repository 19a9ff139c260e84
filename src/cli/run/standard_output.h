/* Keeps a command's output and our messages out of a recording that goes to standard output. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int fd;
    bool merged; /* standard error is the same file, as after 2>&1 */
} SavedOutput;

/* Points standard output at standard error, for a command to inherit; if merged, at /dev/null. */
bool standard_output_redirect(SavedOutput *saved, GError **error);
/* Restores standard output. A merged standard error is restored only if not `recording`. */
void standard_output_restore(const SavedOutput *saved, bool recording);

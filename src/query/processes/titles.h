/*
 * Chooses the command line that stands for a process in a window. A server that rewrites its title
 * has had several, and the last can be the "idle" that followed the work.
 */
#pragma once

#include "drilltop/model/usage.h"
#include <glib.h>

typedef struct Titles Titles;

Titles *titles_new(TimeRange window);
void titles_free(Titles *titles);

/*
 * Takes a process's next stretch of usage, uncut. Processes are numbered from 0 in the order of
 * their first call. Equal texts must have equal addresses, and outlive `titles`.
 */
void titles_add(Titles *titles, uint32_t process, const Usage *usage, const char *name,
                const char *command);
/* Call it once for each process. `is_old` says that it may have had another by the window's end. */
const char *titles_choose(Titles *titles, uint32_t process, bool *is_old);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Titles, titles_free)

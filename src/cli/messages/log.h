/*
 * --log. Any module writes to it with g_debug(), which costs a short lock and never waits for the
 * disk. Without a log, such messages go nowhere.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Log Log;

/* Takes over GLib's messages. Call it first. It is never freed: a hung thread may yet log. */
Log *log_new(void);
/* Starts writing messages to `path`, which must be new or an earlier log. The writing thread blocks
 * all signals and does not use the locale. */
bool log_open(Log *log, const char *path, const char *command_line, GError **error);
/* Writes what is left. It gives up on a disk that hangs, and says so. */
void log_close(Log *log, int exit_status);

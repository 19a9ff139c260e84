/* Messages to the user on standard error. Each is also written to the --log file. */
#pragma once

#include <glib.h>

/* One line on standard error, made safe for a terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

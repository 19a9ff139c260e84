/* Messages to the user. */
#pragma once

#include <glib.h>

/* One line on standard error, made safe for a terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

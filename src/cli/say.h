/* Messages to the user. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* One line on standard error, made safe for a terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "night.drill (1.40 MiB)" for a file that has been written, or "standard output" for "-". */
char *say_file(const char *path);

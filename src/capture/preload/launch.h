/* Finds the library for --heap or --calls, and puts it into a command's environment. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Puts the library first in LD_PRELOAD. `environment` is as g_environ_setenv() takes it. */
bool launch_add_library(const char *feature, char ***environment, GError **error);

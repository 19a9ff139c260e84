/* Gets a feature's library into a command. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Puts the library first in LD_PRELOAD. `environment` is as g_environ_setenv() takes it. */
bool launch_add_library(const char *feature, char ***environment, GError **error);

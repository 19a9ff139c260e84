/* Gets a feature's library into a command, or says why that cannot work. */
#pragma once

#include "drilltop/image/file.h"

/*
 * The ELF file that running `program` ends up in, found through PATH and #! lines, and its path for
 * the caller to free. NULL where there is none that we can read.
 */
ElfFile *launch_open_program(const char *program, char **path);

/* Refuses a program that would ignore or reject the library. `feature` is "heap" for --heap. */
bool launch_check_program(const char *feature, const char *program, GError **error);

/* Puts the library first in LD_PRELOAD. `environment` is as g_environ_setenv() takes it. */
bool launch_add_library(const char *feature, char ***environment, GError **error);

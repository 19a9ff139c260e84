/* Paths that a user gives. */
#pragma once

#include <stdbool.h>

/* Expands "~/", as no shell does in a config file or after "=". The caller frees the result. */
char *path_expand_home(const char *path);
/* Whether both exist and lead to one file. Either may be NULL. */
bool path_same_file(const char *path, const char *other_path);
/* For a message: "night.drill (1.40 MiB)", or "standard output" for "-". The caller frees it. */
char *path_with_size(const char *path);

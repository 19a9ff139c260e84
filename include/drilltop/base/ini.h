/* Reads config and theme files, and puts the file and line in front of every error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Gets each `key = value` in order. Section and key come in lower case, with "-" for "_" and for
 * inner spaces; the section is "" before the first header. The value has lost its outer spaces and
 * quotes and any comment (" ; …" or " # …").
 */
typedef bool (*IniHandler)(const char *section, const char *key, const char *value, void *user,
                           GError **error);

bool ini_read_text(const char *file_name, const char *text, IniHandler handler, void *user,
                   GError **error);
bool ini_read_file(const char *path, IniHandler handler, void *user, GError **error);

/* Reads config and theme files, and puts the file and line in front of every error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Called for each `key = value` in order. Section and key are in lower case, with "-" in place of
 * "_" and of inner spaces; the section is "" before the first heading. Outer spaces, quotes and any
 * comment (" ; …" or " # …") have been removed from the value.
 */
typedef bool (*IniHandler)(const char *section, const char *key, const char *value, void *user,
                           GError **error);

bool ini_read_text(const char *file_name, const char *text, IniHandler handler, void *user,
                   GError **error);
bool ini_read_file(const char *path, IniHandler handler, void *user, GError **error);

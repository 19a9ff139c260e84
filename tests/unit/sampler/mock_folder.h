/* A temporary folder that stands in for a part of /sys or /proc. */
#pragma once

#include <glib.h>

/* cmocka fixtures; the state is the folder's path. */
int mock_folder_setup(void **state);
int mock_folder_teardown(void **state);

/* Makes the file, and the folders above it. */
void mock_folder_put(const char *folder, const char *path, const char *text);
void mock_folder_remove(const char *folder, const char *path);

#define WITH_FOLDER(test) \
    cmocka_unit_test_setup_teardown(test, mock_folder_setup, mock_folder_teardown)

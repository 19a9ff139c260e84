/* A temporary folder for each test, whose path is the test's state. */
#pragma once

#include <stddef.h>

int scratch_set_up(void **state);
int scratch_tear_down(void **state);

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_set_up, scratch_tear_down)

/* These return the new file's path. An existing file keeps its inode. */
char *scratch_write(void **state, const char *name, const void *bytes, size_t size_bytes);
char *scratch_copy(void **state, const char *name, const char *original);

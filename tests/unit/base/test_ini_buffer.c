/*
 * Newer versions of inih, such as 62, take a full buffer without a line end for a line that is too
 * long. This program replaces inih, so that it tests for that whichever version is installed.
 */
#include <ini.h>

#include "check.h"
#include "drilltop/base/ini.h"

#define BUFFER_BYTES 200

static size_t longest_line_bytes;

int ini_parse_stream(ini_reader reader, void *stream, G_GNUC_UNUSED ini_handler handler,
                     G_GNUC_UNUSED void *user)
{
    for (char line[BUFFER_BYTES]; reader(line, sizeof line, stream) != NULL;)
        longest_line_bytes = MAX(longest_line_bytes, strlen(line));
    return 0;
}

static void a_long_line_does_not_fill_the_buffer(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = g_strdup_printf("charts = %0*d\n", 2 * BUFFER_BYTES, 0);
    assert_true(ini_read_text("config.ini", text, NULL, NULL, NULL));
    assert_int_equal(longest_line_bytes, BUFFER_BYTES - 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_long_line_does_not_fill_the_buffer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "cli/messages/log.h"

#define LINES 6000

#define COMMAND_LINE "drilltop"

static char *make_path(void)
{
    char *path;
    close(g_file_open_tmp("log-XXXXXX", &path, NULL));
    return path;
}

/* Each is too long, and together they are more than a log may hold. */
static void flood(void)
{
    for (int i = 0; i < LINES; i++)
        g_debug("flood %d %2000s", i, "");
}

static void test_the_file_is_bounded_and_keeps_both_ends(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = make_path();
    Log *log = log_new();
    assert_true(log_open(log, path, COMMAND_LINE, NULL));
    flood();
    log_close(log, 7);
    g_log_set_default_handler(g_log_default_handler, NULL);
    g_free(log); /* only a program's one log stays reachable */

    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_unlink(path);
    assert_in_range(strlen(text), 1 << 20, 4 << 20);
    assert_true(g_str_has_prefix(text, "drilltop log\n"));
    assert_true(g_str_has_suffix(text, "exit status 7\n"));

    /* Every line is there or is counted. Those that are counted may include the first few. */
    long accounted = 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        accounted += **line == '(' ? strtol(*line + 1, NULL, 10) : strstr(*line, "flood") != NULL;
    assert_in_range(accounted, LINES, LINES + 20);
    assert_non_null(strstr(text, "lines left out)\n"));
}

/* A pipe that nobody reads takes the file's place, and stands for a disk that hangs. */
static void test_messages_never_wait_for_the_disk(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = make_path();
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int log_fd = dup(ends[0]);
    close(log_fd);
    Log *log = log_new();
    assert_true(log_open(log, path, COMMAND_LINE, NULL));
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", log_fd);
    g_autofree char *opened = g_file_read_link(link, NULL);
    assert_string_equal(strrchr(opened, '/'), strrchr(path, '/'));
    assert_int_equal(dup2(ends[1], log_fd), log_fd);
    g_unlink(path);

    flood();
    char byte;
    assert_int_equal(read(ends[0], &byte, 1), 1);
    close(ends[0]);
    close(ends[1]);
    log_close(log, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_file_is_bounded_and_keeps_both_ends),
        cmocka_unit_test(test_messages_never_wait_for_the_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/command.h"
#include "check.h"

static ChildCommand *run_on_terminal(const char *script)
{
    ChildCommand *command = command_fork((const char *[]){"sh", "-c", script, NULL}, true, NULL);
    assert_non_null(command);
    assert_true(command_release(command, NULL));
    return command;
}

static void await_output(const ChildCommand *command, const char *expected)
{
    char text[256] = "";
    size_t length = 0;
    while (strstr(text, expected) == NULL) {
        struct pollfd output = {.fd = command->master_fd, .events = POLLIN};
        assert_int_equal(poll(&output, 1, 20000), 1);
        const ssize_t got = read(output.fd, text + length, sizeof text - 1 - length);
        assert_true(got > 0);
        length += (size_t)got;
    }
}

static void test_all_output_reaches_our_terminal(G_GNUC_UNUSED void **state)
{
    ChildCommand *command = run_on_terminal("echo out; echo err >&2; echo tty >/dev/tty; exit 7");
    assert_int_equal(command_wait(command, false), 7);
    assert_int_equal(command_wait(command, true), 7);
    await_output(command, "out\r\nerr\r\ntty\r\n");
    struct pollfd output = {.fd = command->master_fd, .events = POLLIN};
    assert_int_equal(poll(&output, 1, 0), 0);
    command_free(command);
}

static void test_terminating_reaches_a_stopped_command(G_GNUC_UNUSED void **state)
{
    ChildCommand *command = run_on_terminal("kill -STOP $$");
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)command->pid, &info, WSTOPPED), 0);
    assert_int_equal(command_wait(command, true), 128 + SIGTERM);
    command_free(command);
}

static void test_one_that_ignores_sigterm_is_killed(G_GNUC_UNUSED void **state)
{
    ChildCommand *command = run_on_terminal("trap '' TERM; echo ready; exec sleep 60");
    await_output(command, "ready");
    assert_int_equal(command_wait(command, true), 128 + SIGKILL);
    command_free(command);
}

static void test_one_that_is_not_released_never_runs(G_GNUC_UNUSED void **state)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    command_free(command_fork((const char *[]){"rmdir", folder, NULL}, false, NULL));
    assert_int_equal(wait(NULL), -1);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_output_reaches_our_terminal),
        cmocka_unit_test(test_terminating_reaches_a_stopped_command),
        cmocka_unit_test(test_one_that_ignores_sigterm_is_killed),
        cmocka_unit_test(test_one_that_is_not_released_never_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

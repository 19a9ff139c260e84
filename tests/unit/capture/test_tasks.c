#include <unistd.h>

#include "capture/perf/kernel_roles.h"
#include "capture/tasks/tasks.h"
#include "check.h"
#include "drilltop/base/clock.h"
#include "sampler/mock_folder.h"

static void put_task(const char *proc, int32_t pid, int32_t tid, const char *name, int32_t parent,
                     uint64_t start_ns)
{
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    const uint64_t boot_ns = (uint64_t)boot.tv_sec * NS_PER_S + (uint64_t)boot.tv_nsec;
    const uint64_t ticks =
        (start_ns + boot_ns - clock_now_ns()) / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    g_autofree char *path = g_strdup_printf("%d/task/%d/stat", pid, tid);
    g_autofree char *text =
        g_strdup_printf("%d (%s) S %d 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 %" G_GUINT64_FORMAT " 0\n",
                        tid, name, parent, ticks);
    mock_folder_put(proc, path, text);
}

static Record record_of(uint32_t type, int32_t pid, int32_t tid, uint64_t time_s)
{
    return (Record){.type = type, .pid = pid, .tid = tid, .time_ns = time_s * NS_PER_S};
}

static bool fork_task(Tasks *tasks, int32_t pid, int32_t tid, int32_t parent, uint64_t time_s)
{
    Record record = record_of(PERF_RECORD_FORK, pid, tid, time_s);
    record.parent.pid = record.parent.tid = parent;
    return tasks_apply(tasks, &record);
}

static void name_task(Tasks *tasks, int32_t pid, int32_t tid, const char *name, bool exec)
{
    Record record = record_of(PERF_RECORD_COMM, pid, tid, 5);
    record.comm = name;
    record.misc = exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
    tasks_apply(tasks, &record);
}

static void exit_task(Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_s)
{
    const Record record = record_of(PERF_RECORD_EXIT, pid, tid, time_s);
    tasks_apply(tasks, &record);
}

static const Task *sample(Tasks *tasks, int32_t pid, int32_t tid, uint64_t time_s)
{
    const Record record = record_of(PERF_RECORD_SAMPLE, pid, tid, time_s);
    return tasks_find(tasks, &record);
}

static void running_tasks_come_from_proc(void **state)
{
    put_task(*state, 10, 10, "a) R 1\n(b", 1, 2 * NS_PER_S);
    put_task(*state, 10, 11, "worker", 1, 3 * NS_PER_S);
    mock_folder_put(*state, "10/task/11/cgroup", "0::/db.service\n");
    put_task(*state, 20, 20, "born later", 1, 9 * NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, false);

    const Task *task = sample(tasks, 10, 11, 5);
    assert_string_equal(task->process_name, "a) R 1\n(b");
    assert_string_equal(task->thread_name, "worker");
    assert_string_equal(task->cgroup, "/db.service");
    assert_in_range(task->start_ns, 1980 * NS_PER_MS, 2020 * NS_PER_MS);
    assert_string_equal(sample(tasks, 20, 20, 5)->process_name, "[unknown]");
    assert_string_equal(sample(tasks, 30, 30, 5)->process_name, "[unknown]");
    tasks_free(tasks);
}

static void renames_and_execs_make_new_tasks(void **state)
{
    put_task(*state, 10, 10, "sh", 1, NS_PER_S);
    mock_folder_put(*state, "10/task/10/cgroup", "0::/build\n");
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, false);
    fork_task(tasks, 20, 20, 10, 5);
    fork_task(tasks, 20, 21, 20, 5);
    const uint64_t first = sample(tasks, 20, 21, 5)->serial;
    assert_int_equal(sample(tasks, 20, 21, 5)->serial, first);
    assert_string_equal(sample(tasks, 20, 21, 5)->cgroup, "/build");

    name_task(tasks, 20, 20, "server", false);
    const Task *task = sample(tasks, 20, 21, 5);
    assert_int_not_equal(task->serial, first);
    assert_string_equal(task->process_name, "server");
    assert_string_equal(task->thread_name, "sh");

    /* The second thread execs: the leader exits, and its id lives on. */
    exit_task(tasks, 20, 20, 5);
    name_task(tasks, 20, 20, "cc", true);
    tasks_tidy(tasks, 60 * NS_PER_S);
    task = sample(tasks, 20, 20, 60);
    assert_string_equal(task->process_name, "cc");
    assert_int_equal(task->start_ns, 5 * NS_PER_S);
    assert_int_equal(tasks_count(tasks), 2);
    tasks_free(tasks);
}

static void a_reused_pid_is_another_process(void **state)
{
    put_task(*state, 10, 10, "sh", 1, NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, false);
    fork_task(tasks, 20, 20, 10, 5);
    name_task(tasks, 20, 20, "first", true);
    exit_task(tasks, 20, 20, 6);
    assert_string_equal(sample(tasks, 20, 20, 6)->process_name, "first");

    fork_task(tasks, 20, 20, 10, 7);
    tasks_tidy(tasks, 60 * NS_PER_S);
    assert_string_equal(sample(tasks, 20, 20, 60)->process_name, "sh");
    assert_int_equal(sample(tasks, 20, 20, 60)->start_ns, 7 * NS_PER_S);

    /* Once more, with the exit and the fork both lost. */
    put_task(*state, 20, 20, "third", 10, 70 * NS_PER_S);
    tasks_lost(tasks);
    assert_string_equal(sample(tasks, 20, 20, 71)->process_name, "third");
    assert_true(sample(tasks, 20, 20, 71)->start_ns > 69 * NS_PER_S);
    tasks_free(tasks);
}

static void a_scope_takes_in_only_future_children(void **state)
{
    put_task(*state, 10, 10, "launcher", 1, NS_PER_S);
    put_task(*state, 15, 15, "stranger", 1, NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, true);
    tasks_load(tasks, 10, true);
    assert_null(sample(tasks, 10, 10, 4));
    name_task(tasks, 10, 10, "make", true);
    assert_non_null(sample(tasks, 10, 10, 5));
    assert_null(sample(tasks, 15, 15, 5));

    assert_true(fork_task(tasks, 20, 20, 10, 5));
    assert_true(fork_task(tasks, 30, 30, 20, 5));
    exit_task(tasks, 20, 20, 6);
    assert_false(fork_task(tasks, 20, 20, 15, 6));
    assert_null(sample(tasks, 20, 20, 6));
    assert_non_null(sample(tasks, 30, 30, 6));

    const uint64_t now_s = clock_now_ns() / NS_PER_S + 1;
    put_task(*state, 40, 40, "its fork was lost", 10, now_s * NS_PER_S);
    tasks_lost(tasks);
    tasks_tidy(tasks, now_s * NS_PER_S);
    assert_non_null(sample(tasks, 40, 40, now_s));
    assert_null(sample(tasks, 15, 15, now_s));
    tasks_free(tasks);
}

static void churn_and_lost_exits_leave_nothing_behind(void **state)
{
    put_task(*state, 10, 10, "sh", 1, NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, false);
    for (int32_t pid = 100; pid < 100000; pid++) {
        fork_task(tasks, pid, pid, 10, 5);
        if (pid % 100 != 0)
            exit_task(tasks, pid, pid, 5);
    }
    assert_true(tasks_count(tasks) < 10000);
    tasks_lost(tasks);
    tasks_tidy(tasks, 6 * NS_PER_S);
    tasks_tidy(tasks, 60 * NS_PER_S);
    assert_int_equal(tasks_count(tasks), 1);
    tasks_free(tasks);
}

static uint64_t scan(Registry *registry, int32_t pid, uint64_t start_ms)
{
    const ProcStat stat = {.start_ns = start_ms * NS_PER_MS, .start_ticks = start_ms / 10};
    return registry_start_from_stat(registry, ASKED_BY_PROCESS_SCAN, pid, &stat);
}

static uint64_t exit_record(Registry *registry, int32_t pid, uint64_t start_ms)
{
    return registry_start_from_estimate(registry, ASKED_BY_PROCESS_SCAN, pid, start_ms * NS_PER_MS);
}

static void every_collector_gets_the_first_ones_start(void **state)
{
    put_task(*state, 10, 10, "sh", 1, NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    Tasks *tasks = tasks_new(registry, false);

    /* The records come first, and tell of the fork twice. */
    fork_task(tasks, 20, 20, 10, 5);
    fork_task(tasks, 20, 20, 10, 5);
    assert_int_equal(scan(registry, 20, 4960), 5 * NS_PER_S);
    assert_int_equal(sample(tasks, 20, 20, 5)->start_ns, 5 * NS_PER_S);

    /* The scan does. */
    assert_int_equal(scan(registry, 30, 4990), 4990 * NS_PER_MS);
    fork_task(tasks, 30, 30, 10, 5);
    assert_int_equal(sample(tasks, 30, 30, 5)->start_ns, 4990 * NS_PER_MS);

    /* A late exit record does, of a process that had gone when its preloaded library was heard. */
    assert_int_equal(exit_record(registry, 40, 5080), 5080 * NS_PER_MS);
    fork_task(tasks, 40, 40, 10, 5);
    g_autofree Task *preloaded = registry_read_task(registry, 40, 40, NULL, 5002 * NS_PER_MS);
    assert_int_equal(sample(tasks, 40, 40, 5)->start_ns, 5080 * NS_PER_MS);
    assert_int_equal(preloaded->start_ns, 5080 * NS_PER_MS);
    assert_int_not_equal(preloaded->serial, sample(tasks, 40, 40, 5)->serial);
    tasks_free(tasks);
}

static void a_pid_that_is_reused_at_once_gets_a_new_identity(void **state)
{
    g_autoptr(Registry) registry = registry_new(*state);
    assert_int_equal(scan(registry, 20, 5000), 5000 * NS_PER_MS);
    assert_int_equal(scan(registry, 20, 5010), 5010 * NS_PER_MS);
    assert_int_equal(exit_record(registry, 20, 5090), 5090 * NS_PER_MS);
    const uint64_t forks_ms[][2] = {{5004, 5000}, {5013, 5010}, {5060, 5090}, {5200, 5200}};
    for (size_t i = 0; i < G_N_ELEMENTS(forks_ms); i++)
        assert_int_equal(registry_start_from_estimate(registry, ASKED_BY_FORK_RECORD, 20,
                                                      forks_ms[i][0] * NS_PER_MS),
                         forks_ms[i][1] * NS_PER_MS);
}

/* A suspend moves /proc's start times on the shared clock, but not in ticks. */
static void an_identity_outlasts_a_suspend(void **state)
{
    g_autoptr(Registry) registry = registry_new(*state);
    scan(registry, 20, 90000);
    const ProcStat later = {.start_ns = 30 * NS_PER_S, .start_ticks = 9000};
    assert_int_equal(registry_start_from_stat(registry, ASKED_BY_ANY, 20, &later), 90 * NS_PER_S);
}

static void the_registry_forgets_only_what_has_gone(void **state)
{
    put_task(*state, 10, 10, "sh", 1, NS_PER_S);
    g_autoptr(Registry) registry = registry_new(*state);
    registry_start_from_estimate(registry, ASKED_BY_FORK_RECORD, 10, 1003 * NS_PER_MS);
    for (int32_t i = 0; i < 80000; i++)
        scan(registry, 100 + i % 30000, 5000 + (uint64_t)i);
    assert_in_range(registry_count(registry), 1, 32768);
    assert_int_equal(scan(registry, 10, 1000), 1003 * NS_PER_MS);
}

static void interrupts_are_told_from_idling(void **state G_GNUC_UNUSED)
{
    static const char *const WORK[] = {"handle_softirqs", "asm_sysvec_apic_timer_interrupt",
                                       "el1h_64_irq", "el1_irq"};
    static const char *const IDLING[] = {
        "do_idle",           "intel_idle_irq",  "pv_native_safe_halt", "poll_idle",
        "default_idle_call", "start_secondary", "kthread_should_stop"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORK); i++)
        assert_int_equal(kernel_roles_of_function(WORK[i]), KERNEL_ROLE_INTERRUPT);
    for (size_t i = 0; i < G_N_ELEMENTS(IDLING); i++)
        assert_int_equal(kernel_roles_of_function(IDLING[i]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FOLDER(running_tasks_come_from_proc),
        WITH_FOLDER(renames_and_execs_make_new_tasks),
        WITH_FOLDER(a_reused_pid_is_another_process),
        WITH_FOLDER(a_scope_takes_in_only_future_children),
        WITH_FOLDER(churn_and_lost_exits_leave_nothing_behind),
        WITH_FOLDER(every_collector_gets_the_first_ones_start),
        WITH_FOLDER(a_pid_that_is_reused_at_once_gets_a_new_identity),
        WITH_FOLDER(an_identity_outlasts_a_suspend),
        WITH_FOLDER(the_registry_forgets_only_what_has_gone),
        cmocka_unit_test(interrupts_are_told_from_idling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

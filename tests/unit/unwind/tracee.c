#include "tracee.h"

#include "check.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_installed(const char *prefix, const char *word)
{
    g_autofree char *name = g_strdup_printf("%s%.*s", prefix, (int)strcspn(word, " "), word);
    g_autofree char *path = g_find_program_in_path(name);
    if (path == NULL)
        print_message("%s is not installed\n", name);
    return path != NULL;
}

char *tracee_build(const char *source, const char *compiler_and_flags)
{
    const char *linker = strstr(compiler_and_flags, "-fuse-ld=");
    if (!is_installed("", compiler_and_flags) ||
        (linker != NULL && !is_installed("ld.", linker + strlen("-fuse-ld="))))
        return NULL;
    const char *root = g_getenv("DRILLTOP_SOURCE_DIR");
    g_autofree char *path =
        g_build_filename(root != NULL ? root : ".", "tests", "workloads", source, NULL);
    g_autofree char *folder = g_dir_make_tmp("drilltop-XXXXXX", NULL);
    char *program = g_build_filename(folder, "program", NULL);
    g_autofree char *quoted_path = g_shell_quote(path);
    g_autofree char *quoted_program = g_shell_quote(program);
    g_autofree char *command =
        g_strdup_printf("%s %s -o %s", compiler_and_flags, quoted_path, quoted_program);
    int status;
    if (!g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) || status != 0)
        fail_msg("cannot build: %s", command);
    return program;
}

void tracee_remove(char *program)
{
    g_autofree char *folder = g_path_get_dirname(program);
    unlink(program);
    rmdir(folder);
    g_free(program);
}

static void wait_until_stopped(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSTOPPED(status));
}

pid_t tracee_start(const char *program, const char *argument)
{
    const pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl(program, program, argument, (char *)NULL);
        _exit(127);
    }
    wait_until_stopped(pid);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
    return pid;
}

void tracee_resume(pid_t pid)
{
    ptrace(PTRACE_CONT, pid, NULL, NULL);
    wait_until_stopped(pid);
}

void tracee_kill(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

void tracee_snapshot(pid_t pid, Snapshot *snapshot)
{
    struct user_regs_struct r;
    struct iovec registers = {&r, sizeof r};
    assert_int_equal(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &registers), 0);
#ifdef __x86_64__
    const uint64_t values[] = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                               r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(snapshot->registers, values, sizeof values);
    snapshot->pc = r.rip;
    snapshot->sp = r.rsp;
#else
    memcpy(snapshot->registers, &r, sizeof snapshot->registers);
    snapshot->pc = r.pc;
    snapshot->sp = r.sp;
#endif
    const struct iovec local = {snapshot->stack, sizeof snapshot->stack};
    const struct iovec remote = {(void *)snapshot->sp, sizeof snapshot->stack};
    const ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);
#ifdef __x86_64__
    memcpy(&snapshot->link, snapshot->stack, sizeof snapshot->link);
#else
    snapshot->link = r.regs[30];
#endif
    snapshot->sample = (UnwindSample){
        .pid = pid,
        .ip = snapshot->pc,
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .registers = snapshot->registers,
        .stack = snapshot->stack,
        .stack_bytes = (size_t)MAX(copied, 0),
    };
}

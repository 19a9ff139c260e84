/*
 * Usage: fail_write FOLDER N ERRNO COMMAND...
 * Runs COMMAND, and fails the Nth call that writes, syncs or closes a file under FOLDER that is
 * open for writing. It then makes the file FOLDER.failed. A seccomp filter sees every thread's
 * calls, and those inside stdio too, which a preloaded library would not.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_RUN 125
#define WATCH(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

static int listener;
static sem_t listening;

/* The filter holds for this thread and its child, and leaves the main thread free to answer. */
static void *launch(void *command)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        WATCH(write),
        WATCH(writev),
        WATCH(pwrite64),
        WATCH(fsync),
        WATCH(fdatasync),
        WATCH(close),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    sem_post(&listening);
    const pid_t child = listener >= 0 ? fork() : -1;
    if (child == 0)
        execvp(*(char **)command, command);
    int status = 0;
    if (child <= 0 || waitpid(child, &status, 0) < 0) {
        perror("fail_write");
        _exit(STATUS_NOT_RUN);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static bool writes_under(const struct seccomp_notif *call, const char *folder)
{
    char link[64];
    char path[PATH_MAX] = "";
    struct stat access;
    snprintf(link, sizeof link, "/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    return readlink(link, path, sizeof path - 1) > 0 &&
           strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/' &&
           lstat(link, &access) == 0 && (access.st_mode & S_IWUSR) != 0;
}

int main(int argc, char **argv)
{
    pthread_t launcher;
    if (argc < 5 || sem_init(&listening, 0, 0) != 0 ||
        pthread_create(&launcher, NULL, launch, argv + 4) != 0)
        return STATUS_NOT_RUN;
    sem_wait(&listening);

    char mark[PATH_MAX];
    snprintf(mark, sizeof mark, "%s.failed", argv[1]);
    for (long left = strtol(argv[2], NULL, 10);;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp answer = {call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (writes_under(&call, argv[1]) && --left == 0) {
            answer = (struct seccomp_notif_resp){call.id, 0, -(int)strtol(argv[3], NULL, 10), 0};
            close(creat(mark, 0600));
        }
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
}

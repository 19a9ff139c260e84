/*
 * Takes a step for each argument, then prints its pid, CPU ns and bytes written.
 *   name:TEXT  spin:MS  touch:MIB  write:MIB (to ./written)  threads:N  sleep:MS  wait (for a line)
 *   title:TEXT (replaces the program's own argument)  unlink (./written)  exec (sleeps 0.7 s)
 *   share:MIB (makes shared memory and fills it)  peek (reads all of that)
 *   children:N (each is named "of PID" and exits at once)
 *   child (does the steps up to `end` in a child, and waits for it)
 *   heir (the same, with the last child's pid; needs root)
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)

static void check(int good, const char *what)
{
    if (!good) {
        perror(what);
        _exit(3);
    }
}

static long long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void spin(long ms)
{
    for (const long long end_ns = cpu_ns() + ms * 1000000; cpu_ns() < end_ns;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static char *map(long size)
{
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(bytes != MAP_FAILED, "mmap");
    madvise(bytes, size, MADV_NOHUGEPAGE);
    return bytes;
}

static void write_file(long mib)
{
    const int fd = open("written", O_WRONLY | O_CREAT | O_APPEND, 0600);
    check(write(fd, map(mib * MIB), mib * MIB) == mib * MIB, "write");
    close(fd);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static pid_t fork_as(pid_t pid)
{
    struct clone_args arguments = {
        .exit_signal = SIGCHLD, .set_tid = (size_t)&pid, .set_tid_size = 1};
    const long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    check(child >= 0, "clone3");
    return (pid_t)child;
}

static char *title;
static size_t title_bytes;
static volatile char *shared;
static long shared_bytes;

static void share(long mib)
{
    shared_bytes = mib * MIB;
    char *bytes =
        mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(bytes != MAP_FAILED, "mmap");
    shared = memset(bytes, 1, shared_bytes);
}

static void step(const char *word)
{
    const char *value = strchr(word, ':') != NULL ? strchr(word, ':') + 1 : "";
    const long number = strtol(value, NULL, 10);
    pthread_t thread;
    if (strncmp(word, "name:", 5) == 0)
        prctl(PR_SET_NAME, value);
    else if (strncmp(word, "spin:", 5) == 0)
        spin(number);
    else if (strncmp(word, "touch:", 6) == 0)
        memset(map(number * MIB), 1, number * MIB);
    else if (strncmp(word, "write:", 6) == 0)
        write_file(number);
    else if (strncmp(word, "sleep:", 6) == 0)
        usleep(number * 1000);
    else if (strcmp(word, "wait") == 0)
        getchar();
    else if (strncmp(word, "title:", 6) == 0)
        strncpy(title, value, title_bytes);
    else if (strncmp(word, "share:", 6) == 0)
        share(number);
    else if (strcmp(word, "unlink") == 0)
        unlink("written");
    else if (strcmp(word, "exec") == 0)
        execlp("sleep", "sleep", "0.7", NULL);
    for (long i = 0; strcmp(word, "peek") == 0 && i < shared_bytes; i += 4096)
        (void)shared[i];
    for (long i = 0; strncmp(word, "threads:", 8) == 0 && i < number; i++)
        pthread_create(&thread, NULL, idle, NULL);
    for (long i = 0; strncmp(word, "children:", 9) == 0 && i < number; i++) {
        if (fork() == 0) {
            char name[16];
            snprintf(name, sizeof name, "of %d", getppid());
            prctl(PR_SET_NAME, name);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    title = argv[0];
    title_bytes = strlen(title);
    pid_t child = 0;
    for (int i = 1; i < argc && strcmp(argv[i], "end") != 0; i++) {
        const int heir = strcmp(argv[i], "heir") == 0;
        if (!heir && strcmp(argv[i], "child") != 0) {
            step(argv[i]);
        } else if ((child = heir ? fork_as(child) : fork()) != 0) {
            wait(NULL);
            while (strcmp(argv[i], "end") != 0)
                i++;
        }
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%d %lld %ld\n", getpid(), cpu_ns(), usage.ru_oublock * 512);
    return 0;
}

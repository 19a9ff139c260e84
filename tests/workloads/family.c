/*
 * Usage: family brief COUNT MICROSECONDS   children that each spend that CPU time in spin_child,
 *                                          then as much in all in spin_parent
 *        family grow                       starts a thread and prints "ready"; after a line of
 *                                          input, it, a new thread and a child each spin 200 ms
 *        family reuse                      two children, "first" and "second", with one pid
 *        family faults COUNT               that many page faults in touch_pages
 */
#define _GNU_SOURCE
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TURN_US 200000

static long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define BURNER(name, step)                                                 \
    __attribute__((noinline)) static void name(long length_us)             \
    {                                                                      \
        volatile uint64_t sum = 0;                                         \
        for (const long end_us = cpu_us() + length_us; cpu_us() < end_us;) \
            for (uint32_t i = 0; i < 40000; i++)                           \
                sum += (step);                                             \
    }

BURNER(spin_parent, 3)
BURNER(spin_child, 5)
BURNER(spin_old_thread, 7)
BURNER(spin_new_thread, 9)

static void be_child(pid_t pid, const char *name, long length_us)
{
    if (pid == 0) {
        prctl(PR_SET_NAME, name);
        spin_child(length_us);
        _exit(0);
    }
    if (pid < 0 || waitpid(pid, NULL, 0) != pid)
        exit(1);
}

static void *old_thread(void *unused)
{
    getchar();
    spin_old_thread(TURN_US);
    return unused;
}

static void *new_thread(void *unused)
{
    spin_new_thread(TURN_US);
    return unused;
}

static void grow(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, old_thread, NULL);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, new_thread, NULL);
    pthread_join(thread, NULL);
    be_child(fork(), "child", TURN_US);
}

static void reuse(void)
{
    const pid_t pid = fork();
    be_child(pid, "first", TURN_US);
    struct clone_args same = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    be_child((pid_t)syscall(SYS_clone3, &same, sizeof same), "second", TURN_US);
}

__attribute__((noinline)) static void touch_pages(long count)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        *(volatile char *)page = 1;
        madvise(page, 1, MADV_DONTNEED);
    }
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "brief") == 0) {
        const long count = strtol(argv[2], NULL, 10);
        const long length_us = strtol(argv[3], NULL, 10);
        for (long i = 0; i < count; i++)
            be_child(fork(), "child", length_us);
        spin_parent(count * length_us);
    } else if (argc == 2 && strcmp(argv[1], "grow") == 0) {
        grow();
    } else if (argc == 2 && strcmp(argv[1], "reuse") == 0) {
        reuse();
    } else if (argc == 3 && strcmp(argv[1], "faults") == 0) {
        touch_pages(strtol(argv[2], NULL, 10));
    } else {
        return 2;
    }
    return 0;
}

/* Calls with known counts, for --calls and --count. The first argument picks the scene. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define UNSEEN __attribute__((no_instrument_function))

static volatile long sink;
static volatile sig_atomic_t handled;
static sigjmp_buf landing;

KEPT static void leaf(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf();
}

KEPT static void repeat(long count)
{
    for (long i = 0; i < count; i++)
        leaf();
}

KEPT static long fib(long n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

KEPT static void dive(long levels)
{
    if (levels > 1)
        dive(levels - 1);
    else
        leaf();
    sink++;
}

KEPT static void jump(int levels)
{
    if (levels == 1)
        siglongjmp(landing, 1);
    if (levels > 1)
        jump(levels - 1);
    sink++;
}

/* Its frame reaches below those that the jump has left. */
KEPT static void roomy(void)
{
    volatile char room[8192];
    room[0] = 1;
    sink += room[0];
}

KEPT static void land(void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (sigsetjmp(landing, 0) == 0)
            jump(3);
        else if (i % 4 == 1)
            roomy();
        else if (i % 4 == 2)
            inlined();
    }
}

KEPT static int compare(const void *a, const void *b)
{
    sink++;
    return *(const int *)a - *(const int *)b;
}

KEPT static void *worker(void *count)
{
    pthread_setname_np(pthread_self(), "worker");
    repeat((long)count);
    return NULL;
}

KEPT static void run_threads(int threads, long count)
{
    for (int i = 0; i < threads; i += 4) {
        pthread_t four[4];
        for (int j = 0; j < 4; j++)
            pthread_create(&four[j], NULL, worker, (void *)count);
        for (int j = 0; j < 4; j++)
            pthread_join(four[j], NULL);
    }
}

KEPT static void run_child(const char *program)
{
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    repeat(7);
    execl(program, program, "repeat", "11", NULL);
    _exit(1);
}

KEPT static void known(const char *program)
{
    sink += fib(15);
    for (int i = 0; i < 5; i++)
        inlined();
    dive(20000);
    land();
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
    run_threads(4, 1000);
    run_child(program);
}

UNSEEN static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT static void nap(void)
{
    usleep(300000);
}

/* Prints its own time and the nap's. */
KEPT static void timed(void)
{
    const long start_ns = now_ns();
    if (sigsetjmp(landing, 0) == 0)
        jump(2);
    usleep(100000);
    const long nap_ns = now_ns();
    nap();
    printf("%ld %ld\n", nap_ns - start_ns, now_ns() - nap_ns);
}

KEPT static void in_handler(void)
{
    handled++;
}

KEPT static void handler(int number)
{
    in_handler();
    if (number == SIGUSR1)
        siglongjmp(landing, 1);
}

/* The handlers' stack lies above the frames that they interrupt. Prints how often they ran. */
KEPT static void signals(char *stack, size_t stack_bytes)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = stack_bytes}, NULL);
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    if (sigsetjmp(landing, 1) == 0)
        raise(SIGUSR1);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    repeat(1000000);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", handled);
}

/* Each path down is a context of its own. */
static void right(int levels);

KEPT static void left(int levels)
{
    if (levels > 0) {
        left(levels - 1);
        right(levels - 1);
    }
    sink++;
}

KEPT static void right(int levels)
{
    if (levels > 0) {
        left(levels - 1);
        right(levels - 1);
    }
    sink--;
}

/* Children end while the parent goes on, all on one CPU. */
KEPT static void brood(int generations)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (int i = 0; i < 4 && generations > 0; i++) {
        if (fork() == 0) {
            brood(generations - 1);
            _exit(0);
        }
        wait(NULL);
    }
    repeat(10);
}

KEPT static void plugins(char **paths)
{
    for (; *paths != NULL; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        void (*entry)(void);
        *(void **)&entry = dlsym(plugin, "entry");
        entry();
        dlclose(plugin);
    }
}

KEPT static void *wait_then_work(void *count)
{
    while (handled == 0)
        usleep(1000);
    return worker(count);
}

/* Has a second thread from the start, and works once a line arrives. */
KEPT static void serve(long count)
{
    pthread_t early;
    pthread_create(&early, NULL, wait_then_work, (void *)count);
    puts("ready");
    fflush(stdout);
    getchar();
    handled = 1;
    run_threads(4, count);
    pthread_join(early, NULL);
    puts("done");
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "known";
    const long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    char stack[1 << 16];
    if (strcmp(scene, "known") == 0)
        known(argv[0]);
    else if (strcmp(scene, "timed") == 0)
        timed();
    else if (strcmp(scene, "signals") == 0)
        signals(stack, sizeof stack);
    else if (strcmp(scene, "contexts") == 0)
        left((int)count);
    else if (strcmp(scene, "threads") == 0)
        run_threads((int)count, 10);
    else if (strcmp(scene, "brood") == 0)
        brood((int)count);
    else if (strcmp(scene, "plugins") == 0)
        plugins(argv + 2);
    else if (strcmp(scene, "serve") == 0)
        serve(count);
    else if (strcmp(scene, "fib") == 0)
        sink = fib(count);
    else
        repeat(count);
    if (argc > 3 && strcmp(scene, "repeat") == 0)
        raise((int)strtol(argv[3], NULL, 10));
    return 0;
}

/*
 * Allocates in known ways: heap MODE [ARGUMENT...]. Each function that tests look for is the
 * allocator's direct caller. It is built without frame pointers.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define THREADS 4
#define HANDOVER_SLOTS 64

static inline __attribute__((always_inline)) void *use(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static void pause_ms(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

static void say_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
}

KEPT static void leak(long count, size_t size)
{
    for (long i = 0; i < count; i++)
        use(malloc(size)); /* NOLINT(clang-analyzer-optin.portability.UnixAPI): 0 is a case */
}

KEPT static void churn(long count)
{
    for (long i = 0; i < count; i++)
        free(use(malloc(24)));
}

KEPT static void climb(void **blocks, int count, size_t size)
{
    for (int i = 0; i < count; i++)
        blocks[i] = use(malloc(size));
}

static void descend(void **blocks, int count)
{
    for (int i = 0; i < count; i++)
        free(blocks[i]);
}

KEPT static void align(void)
{
    void *blocks[4] = {use(aligned_alloc(64, 640)), use(memalign(128, 300)), use(valloc(5000))};
    if (posix_memalign(&blocks[3], 256, 1000) != 0 || (uintptr_t)blocks[3] % 256 != 0)
        abort();
    descend(blocks, 4);
}

KEPT static void grow(void)
{
    void *block = use(calloc(10, 10));
    block = use(realloc(block, 1000));
    block = use(realloc(block, 200000));
    use(reallocarray(block, 7, 11));
}

KEPT static void recurse(int depth)
{
    if (depth == 0)
        free(use(malloc(4444)));
    else
        recurse(depth - 1);
    use(NULL);
}

static void run_known(void)
{
    void *blocks[1000];
    puts("known");
    leak(100, 1000);
    churn(5000);
    climb(blocks, 1000, 8192);
    descend(blocks, 1000);
    align();
    grow();
    recurse(1500);
}

KEPT static void fail(void)
{
    volatile size_t too_much = SIZE_MAX / 2;
    void *block = use(malloc(55));
    if (use(malloc(too_much)) != NULL || errno != ENOMEM || use(realloc(block, too_much)) != NULL)
        abort();
}

KEPT static void in_handler(int number)
{
    use(malloc((size_t)number)); /* NOLINT(bugprone-signal-handler): the signal is raised by us */
}

KEPT static void in_coroutine(void)
{
    use(malloc(66));
}

KEPT static void realigned(size_t size)
{
    _Alignas(64) char wide[64];
    use(wide);
    use(alloca(size));
    use(malloc(77));
}

static void run_odd(void)
{
    static char stack[65536];
    ucontext_t back;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, in_coroutine, 0);
    swapcontext(&back, &coroutine);
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    realigned((size_t)getpid() % 16 + 1);
    fail();
}

/* Blocks are freed by other threads than made them, so addresses pass between threads. */
KEPT static void *trade(void *slots)
{
    pthread_setname_np(pthread_self(), "trader");
    for (int i = 0; i < 100000; i++) {
        void *block = use(realloc(use(malloc(16)), 48));
        free(__atomic_exchange_n((void **)slots + i % HANDOVER_SLOTS, block, __ATOMIC_ACQ_REL));
    }
    return NULL;
}

static void run_threads(void)
{
    void *slots[HANDOVER_SLOTS] = {0};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, trade, slots);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *visit(void *unused)
{
    recurse(9000);
    return unused;
}

/* More stacks in more threads than drilltop keeps, each deeper than its limit. */
static void run_crowd(void)
{
    for (int i = 0; i < 1700; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, visit, NULL);
        pthread_join(thread, NULL);
        leak(1, 10);
    }
}

/* A stray write, again and again, over the memory that it shares with drilltop. */
static void run_scribble(void)
{
    char line[256] = "";
    FILE *maps = fopen("/proc/self/maps", "r");
    while (strstr(line, "memfd:drilltop") == NULL)
        if (fgets(line, sizeof line, maps) == NULL)
            abort();
    char *rest;
    uint32_t *start = (uint32_t *)strtoul(line, &rest, 16);
    const size_t count = (size_t)((uint32_t *)strtoul(rest + 1, NULL, 16) - start);
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 3000; i++) {
            leak(1, (size_t)i);
            recurse(i % 50);
        }
        /* The first bytes of the header would only turn the library off. */
        for (int i = 0; i < 200000; i++)
            start[2 + (size_t)random() % (count - 2)] = (uint32_t)random() >> random() % 32;
    }
    _exit(0);
}

static void run_family(char *program)
{
    void *inherited;
    climb(&inherited, 1, 1000000);
    for (int child = 0; child < 3; child++) {
        if ((child == 1 ? _Fork() : fork()) != 0) {
            wait(NULL);
            continue;
        }
        closefrom(0);
        free(inherited);
        leak(10, 100);
        if (child == 2)
            execl(program, program, "end", "0", NULL);
        _exit(0);
    }
    free(inherited);
}

static void run_plugins(char **paths)
{
    for (; *paths != NULL; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "enter"))();
        dlclose(plugin);
    }
}

static void run_phases(void)
{
    void *early[100];
    void *late[10];
    puts("phases");
    climb(early, 100, 10000);
    pause_ms(250);
    say_time();
    pause_ms(250);
    descend(early, 60);
    leak(5, 1000);
    climb(late, 10, 100);
    pause_ms(250);
    say_time();
    pause_ms(250);
    descend(late, 10);
}

/* Prints what a library inside the process could disturb. */
static void run_self_check(void)
{
    errno = EDOM;
    churn(300000);
    const int errnum = errno;
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    struct stat threads;
    stat("/proc/self/task", &threads);
    printf("errno %d, descriptor %d, threads %d, blocked %d, dlerror %d, child %d\n", errnum,
           open("/dev/null", O_RDONLY), (int)threads.st_nlink - 2, !sigisemptyset(&blocked),
           dlerror() != NULL, wait(NULL));
    exit(7);
}

/* Says when it is ready, and goes on after a line of input. */
static void run_prompted(long count)
{
    leak(3, 1000);
    puts("ready");
    fflush(stdout);
    getchar();
    churn(count);
    puts("done");
    fflush(stdout);
}

/* The benchmark's load: blocks of many sizes and lifetimes, from 64 stacks of some depth. */
KEPT static void *branch(uint32_t path, int depth)
{
    if (depth == 0)
        return use(malloc(16 + path % 500));
    if (depth <= 6 && path >> (20 + depth) & 1)
        return (char *)use((char *)branch(path, depth - 1) + 1) - 1;
    return use(branch(path, depth - 1));
}

static void run_mixed(long count)
{
    static void *blocks[16384];
    uint32_t random = 1;
    for (long i = 0; i < count; i++) {
        random = random * 1664525 + 1013904223;
        void **slot = &blocks[(random >> 6) % 16384];
        free(*slot);
        *slot = branch(random, 16);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    const long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "known") == 0)
        run_known();
    else if (strcmp(mode, "grow") == 0)
        grow();
    else if (strcmp(mode, "odd") == 0)
        run_odd();
    else if (strcmp(mode, "threads") == 0)
        run_threads();
    else if (strcmp(mode, "crowd") == 0)
        run_crowd();
    else if (strcmp(mode, "scribble") == 0)
        run_scribble();
    else if (strcmp(mode, "family") == 0)
        run_family(argv[0]);
    else if (strcmp(mode, "plugins") == 0)
        run_plugins(argv + 2);
    else if (strcmp(mode, "phases") == 0)
        run_phases();
    else if (strcmp(mode, "self-check") == 0)
        run_self_check();
    else if (strcmp(mode, "prompted") == 0)
        run_prompted(number);
    else if (strcmp(mode, "churn") == 0)
        churn(number);
    else if (strcmp(mode, "mixed") == 0)
        run_mixed(number);
    if (strcmp(mode, "end") == 0) {
        leak(7, 1000);
        raise((int)number);
    }
    return 0;
}

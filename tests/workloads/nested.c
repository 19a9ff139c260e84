/*
 * Spins for a time in spin(), below a known chain of calls.
 * Usage: nested plain|thread|signal|callback|deep|wide|clock|context MILLISECONDS [DEPTH]
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline))

/* A store after each call keeps it from becoming a jump. */
static volatile long sink;
static long milliseconds;

KEEP void spin(void)
{
    for (long i = 0; i < 200000; i++)
        sink = i;
}

KEEP void inner(void)
{
    const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        spin();
}

KEEP void outer(void)
{
    inner();
    sink = 0;
}

KEEP void recurse(long depth)
{
    depth > 1 ? recurse(depth - 1) : outer();
    sink = depth;
}

KEEP void wide(long depth)
{
    volatile char room[16 * 1024];
    for (size_t i = 0; i < sizeof room; i += 512)
        room[i] = 1;
    depth > 1 ? wide(depth - 1) : outer();
    sink = room[0] + depth;
}

KEEP void *in_thread(void *unused)
{
    outer();
    sink = 1;
    return unused;
}

KEEP void on_signal(int number)
{
    outer();
    sink = number;
}

KEEP int compare(const void *a, const void *b)
{
    outer();
    return *(const int *)a - *(const int *)b;
}

KEEP void read_clock(void)
{
    struct timespec now;
    for (const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

KEEP void in_context(void)
{
    static char stack[64 * 1024];
    ucontext_t back;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, outer, 0);
    swapcontext(&back, &context);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const char *how = argv[1];
    milliseconds = atol(argv[2]);
    const long depth = argc > 3 ? atol(argv[3]) : 1;
    pthread_t thread;
    int numbers[] = {2, 1};
    if (strcmp(how, "thread") == 0 && pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    else if (strcmp(how, "signal") == 0 &&
             sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0)
        raise(SIGUSR1);
    else if (strcmp(how, "callback") == 0)
        qsort(numbers, 2, sizeof numbers[0], compare);
    else if (strcmp(how, "deep") == 0)
        recurse(depth);
    else if (strcmp(how, "wide") == 0)
        wide(depth);
    else if (strcmp(how, "clock") == 0)
        read_clock();
    else if (strcmp(how, "context") == 0)
        in_context();
    else
        outer();
    return 0;
}

/* Passes once, briefly, through the kinds of code that make unwinding hard. For single-stepping. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static jmp_buf back;

static KEEP long leaf(long value)
{
    return value * 3 + sink;
}

static KEEP long recurse(long depth)
{
    const long result = depth == 0 ? leaf(depth) : recurse(depth - 1);
    sink = result;
    return result + depth;
}

/* Alignment together with alloca makes gcc find the frame through a saved pointer. */
static KEEP void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *dynamic = alloca(size);
    aligned[0] = 1;
    dynamic[0] = 2;
    sink = leaf(aligned[0] + dynamic[0]);
}

static int compare(const void *a, const void *b)
{
    return (int)(leaf(*(const int *)a) - leaf(*(const int *)b));
}

static void on_signal(int number)
{
    sink = recurse(number % 2);
}

static KEEP void jump(void)
{
    longjmp(back, 1);
}

static void *in_thread(void *unused)
{
    sink = recurse(2);
    return unused;
}

int main(void)
{
    /* The tracer starts to step here. */
    raise(SIGSTOP);
    sink = recurse(5);
    realigned(100 + (size_t)sink % 2);
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof numbers[0], compare);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    if (setjmp(back) == 0)
        jump();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): its odd frame is the point */
    if (vfork() == 0)
        _exit(0);
    wait(NULL);
    raise(SIGSTOP);
    return 0;
}

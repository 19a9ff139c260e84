/*
 * Faults and waits with known answers: `stalls MODE SECONDS`. It prints what it measured, as lines
 * of "FUNCTION AMOUNT", in faults or nanoseconds.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define MS INT64_C(1000000)
#define PAGES 4096
#define POOL_THREADS 24

static int64_t length_ns;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static void check(int good)
{
    if (!good)
        abort();
}

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static int64_t queued_ns(void)
{
    char text[96] = "";
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    check(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    return strtoll(strchr(text, ' '), NULL, 10);
}

/* A clock that runs while this thread is neither on a CPU nor waiting for one. */
static int64_t asleep_ns(void)
{
    const int64_t awake_ns = queued_ns() + now_ns(CLOCK_THREAD_CPUTIME_ID);
    return now_ns(CLOCK_MONOTONIC) - awake_ns;
}

static int64_t faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static void tell(const char *name, int64_t amount)
{
    dprintf(STDOUT_FILENO, "%s %lld\n", name, (long long)amount);
}

#define MEASURE(sum, meter, call)       \
    do {                                \
        const int64_t before = meter(); \
        call;                           \
        (sum) += meter() - before;      \
    } while (0)
#define TELL(meter, function)               \
    do {                                    \
        int64_t amount = 0;                 \
        MEASURE(amount, meter, function()); \
        tell(#function, amount);            \
    } while (0)
#define FOR_LENGTH                                                   \
    for (const int64_t end_ns = now_ns(CLOCK_MONOTONIC) + length_ns; \
         now_ns(CLOCK_MONOTONIC) < end_ns;)

static void rest(int64_t ns)
{
    check(nanosleep(&(struct timespec){ns / (1000 * MS), ns % (1000 * MS)}, NULL) == 0);
}

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, run, NULL) == 0);
    return thread;
}

static void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

static inline __attribute__((always_inline)) void touch(size_t pages)
{
    const size_t size = pages * (size_t)getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        ((volatile char *)memory)[at] = 1;
    check(munmap(memory, size) == 0);
}

NAMED static void touch_many(void)
{
    touch(3 * PAGES);
}

NAMED static void touch_few(void)
{
    touch(PAGES);
}

static void run_faults(void)
{
    int64_t many = 0;
    int64_t few = 0;
    FOR_LENGTH
    {
        MEASURE(many, faults, touch_many());
        MEASURE(few, faults, touch_few());
    }
    tell("touch_many", many);
    tell("touch_few", few);
}

NAMED static void read_cold_pages(const volatile char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        check(memory[at] == 0);
}

NAMED static void write_through(int fd, const char *zeros, size_t size)
{
    check(pwrite(fd, zeros, size, 0) == (ssize_t)size && fdatasync(fd) == 0);
}

NAMED static void nap_short(void)
{
    rest(10 * MS);
    check(length_ns > 0);
}

NAMED static void nap_long(void)
{
    rest(30 * MS);
    check(length_ns > 0);
}

static void run_disk(void)
{
    const size_t size = PAGES / 4 * (size_t)getpagesize();
    const int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    char *zeros = calloc(size, 1);
    int64_t written_ns = 0;
    int64_t napped_ns = 0;
    FOR_LENGTH
    {
        MEASURE(written_ns, asleep_ns, write_through(fd, zeros, size));
        MEASURE(napped_ns, asleep_ns, nap_long());
    }
    free(zeros);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    madvise(memory, size, MADV_RANDOM);
    read_cold_pages(memory, size);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    tell("write_through", written_ns);
    tell("nap_long", napped_ns);
    tell("read_cold_pages", usage.ru_majflt);
}

NAMED static void read_pipe(void)
{
    char byte;
    check(read(there[0], &byte, 1) == 1);
}

NAMED static void take_lock(void)
{
    check(pthread_mutex_lock(&lock) == 0);
}

NAMED static void *idle_in_pool(void *unused)
{
    static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&guard);
    while (pthread_cond_wait(&work, &guard) == 0)
        continue;
    return unused;
}

static void *be_stalled(void *unused)
{
    TELL(asleep_ns, read_pipe);
    TELL(asleep_ns, take_lock);
    return unused;
}

static void run_sleeps(void)
{
    pthread_mutex_lock(&lock);
    const pthread_t stalled = start(be_stalled);
    for (int i = 0; i < POOL_THREADS; i++)
        start(idle_in_pool);
    int64_t short_ns = 0;
    int64_t long_ns = 0;
    length_ns /= 2;
    for (int half = 0; half < 2; half++) {
        FOR_LENGTH
        {
            MEASURE(short_ns, asleep_ns, nap_short());
            MEASURE(long_ns, asleep_ns, nap_long());
        }
        check(write(there[1], "", 1) == 1);
    }
    pthread_mutex_unlock(&lock);
    pthread_join(stalled, NULL);
    tell("nap_short", short_ns);
    tell("nap_long", long_ns);
}

static void run_hang(void)
{
    take_lock();
    tell("hanging", 0);
    take_lock();
}

NAMED static void compete(void)
{
    FOR_LENGTH continue;
}

static void *be_competitor(void *unused)
{
    TELL(queued_ns, compete);
    return unused;
}

static void run_crowd(void)
{
    stay_on_this_cpu();
    const pthread_t others[] = {start(be_competitor), start(be_competitor)};
    be_competitor(NULL);
    pthread_join(others[0], NULL);
    pthread_join(others[1], NULL);
}

NAMED static void serve(void)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        check(write(back[1], &byte, 1) == 1);
}

NAMED static void volley(void)
{
    int64_t rounds = 0;
    FOR_LENGTH
    {
        for (char byte = 0; byte < 100; byte++, rounds++)
            check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    }
    close(there[1]);
    tell("rounds", rounds);
}

static void *be_server(void *unused)
{
    int64_t waited_ns = 0;
    MEASURE(waited_ns, queued_ns, TELL(asleep_ns, serve));
    tell("queued", waited_ns);
    return unused;
}

static void *be_bystander(void *unused)
{
    int64_t napped_ns = 0;
    FOR_LENGTH MEASURE(napped_ns, asleep_ns, nap_long());
    tell("nap_long", napped_ns);
    tell("queued", queued_ns());
    return unused;
}

static void run_pingpong(void)
{
    stay_on_this_cpu();
    const pthread_t others[] = {start(be_server), start(be_bystander)};
    int64_t waited_ns = 0;
    MEASURE(waited_ns, queued_ns, TELL(asleep_ns, volley));
    tell("queued", waited_ns);
    pthread_join(others[0], NULL);
    pthread_join(others[1], NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"faults", run_faults}, {"disk", run_disk},   {"sleeps", run_sleeps},
        {"hang", run_hang},     {"crowd", run_crowd}, {"pingpong", run_pingpong},

    };
    check(argc == 3 && pipe(there) == 0 && pipe(back) == 0);
    length_ns = (int64_t)(strtod(argv[2], NULL) * 1e9);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}

/*
 * Usage: periodic HZ MILLISECONDS
 * Spins without a pause, locked to the clock: each 1/HZ s it spends a quarter in each of four
 * functions. A sampler that is in step with it sees only some of them.
 */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The differing steps keep a compiler or a linker from folding the four into one. */
#define QUARTER(name, step)                                          \
    __attribute__((noinline)) static void name(uint64_t deadline_ns) \
    {                                                                \
        volatile uint64_t sum = 0;                                   \
        while (now_ns() < deadline_ns)                               \
            for (uint32_t i = 0; i < 2000; i++)                      \
                sum += (step);                                       \
    }

QUARTER(quarter_1, 3)
QUARTER(quarter_2, 5)
QUARTER(quarter_3, 7)
QUARTER(quarter_4, 9)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const uint64_t period_ns = 1000000000 / strtoull(argv[1], NULL, 10);
    const uint64_t end_ns = now_ns() + strtoull(argv[2], NULL, 10) * 1000000;
    for (uint64_t start_ns = now_ns(); start_ns < end_ns; start_ns += period_ns) {
        quarter_1(start_ns + period_ns / 4);
        quarter_2(start_ns + period_ns / 2);
        quarter_3(start_ns + period_ns * 3 / 4);
        quarter_4(start_ns + period_ns);
    }
    return 0;
}

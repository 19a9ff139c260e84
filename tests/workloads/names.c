/*
 * names SECONDS: spins in inner_step, inlined into middle_step, inlined into the static function
 * hidden_work. -DHIDDEN=other renames that function, and -DLIBRARY leaves out main.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef HIDDEN
#define HIDDEN hidden_work
#endif

uint64_t exported_work(double seconds);

static inline __attribute__((always_inline)) uint64_t inner_step(uint64_t value)
{
    for (volatile int i = 0; i < 10000; i++)
        value = value * 31 + (value >> 7);
    return value;
}

static inline __attribute__((always_inline)) uint64_t middle_step(uint64_t value)
{
    return inner_step(value) ^ inner_step(value + 1);
}

static __attribute__((noinline)) uint64_t HIDDEN(uint64_t value)
{
    for (int i = 0; i < 20; i++)
        value += middle_step(value);
    return value;
}

uint64_t exported_work(double seconds)
{
    uint64_t value = 1;
    const clock_t start = clock();
    while ((double)(clock() - start) < seconds * CLOCKS_PER_SEC)
        value = HIDDEN(value);
    return value;
}

#ifndef LIBRARY
int main(int argc, char **argv)
{
    puts("started");
    fflush(stdout);
    return exported_work(argc > 1 ? strtod(argv[1], NULL) : 0) == 0;
}
#endif

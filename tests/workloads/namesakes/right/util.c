#include "../spin.h"

void run_right(void);

static inline __attribute__((always_inline)) void step(void)
{
    SPIN(3);
}

static __attribute__((noinline)) void work(void)
{
    step();
    sink = 0;
}

void run_right(void)
{
    work();
    from_header();
    sink = 0;
}

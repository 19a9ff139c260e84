#include "../spin.h"

void run_left(void);
void run_right(void);

static inline __attribute__((always_inline)) void step(void)
{
    SPIN(1);
}

static __attribute__((noinline)) void work(void)
{
    step();
    run_right();
    sink = 0;
}

void run_left(void)
{
    work();
    from_header();
    sink = 0;
}

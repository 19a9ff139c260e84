/* Three static functions called work, each of which leads to the next. */
#include "spin.h"

volatile unsigned long sink;
void run_left(void);

static __attribute__((noinline)) void work(void)
{
    SPIN(2);
    run_left();
    sink = 0;
}

int main(void)
{
    work();
    return (int)sink;
}

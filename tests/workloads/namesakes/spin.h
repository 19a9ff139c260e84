/* For a program whose functions share names. Each does as many units of work as it says. */
#pragma once

extern volatile unsigned long sink;

#define SPIN(units)                                        \
    for (unsigned long i = 0; i < (units)*50000000UL; i++) \
    sink = sink + i

/* Each file has a copy, and all are one function. */
static __attribute__((noinline, unused)) void from_header(void)
{
    SPIN(1);
}

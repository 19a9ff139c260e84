/* Built twice with different -DLEAKER and -DBYTES, so that one takes the other's addresses. */
#include <stdlib.h>

#ifndef BYTES
#define BYTES 16
#endif

void enter(void);

void *volatile kept;

__attribute__((noinline)) static void LEAKER(void)
{
    volatile char frame[BYTES];
    frame[0] = 0;
    kept = malloc(BYTES + (size_t)frame[0]);
}

void enter(void)
{
    LEAKER();
    kept = NULL;
}

/* A library that spins when it is loaded, in a static function that follows an exported one. */
#include <time.h>

int exported_before(int value);

int exported_before(int value)
{
    return value + 1;
}

static __attribute__((constructor, section(".text"))) void hidden_spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

/*
 * Usage: regress ROUNDS PERCENT
 * Does a fixed amount of work in five functions, of which `encode` does PERCENT of its usual share.
 */
#include <stdint.h>
#include <stdlib.h>

#define STAGE(name, multiplier)                                                    \
    __attribute__((noinline)) static uint64_t name(uint64_t value, uint64_t steps) \
    {                                                                              \
        for (uint64_t i = 0; i < steps; i++)                                       \
            value = value * (multiplier) ^ i;                                      \
        return value;                                                              \
    }

STAGE(parse, 1000003)
STAGE(check, 1000033)
STAGE(encode, 1000037)
STAGE(store, 1000039)
STAGE(reply, 1000081)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const uint64_t percent = strtoull(argv[2], NULL, 10);
    volatile uint64_t value = 1;
    for (uint64_t round = strtoull(argv[1], NULL, 10); round > 0; round--) {
        /* Rounds of uneven length cannot fall into step with the sampling timer. */
        const uint64_t scale = 5000 + round * 7919 % 10000;
        value = check(parse(value, 17 * scale), 19 * scale);
        value = encode(value, 30 * scale * percent / 100);
        value = reply(store(value, 13 * scale), 21 * scale);
    }
    return 0;
}

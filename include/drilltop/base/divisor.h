/* The greatest common divisor. */
#pragma once

#include <stdint.h>

/* If one number is 0, the result is the other. */
static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (a != 0) {
        const uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

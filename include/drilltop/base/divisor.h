#pragma once

#include <stdint.h>

/* The greatest. Every number divides 0. */
static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (a != 0) {
        const uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

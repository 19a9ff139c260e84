/* Binary search for a boundary, where bsearch() finds only an exact match. */
#pragma once

/* The first `index` in [low, high) for which `test` is true, or `high` if there is none. Once the
 * test is true, it must be true for every later index. The result has the type of `high`. */
#define SEARCH_FIRST(index, low, high, test)                                                      \
    ({                                                                                            \
        __typeof__((high) + 0) index##_low = (low);                                               \
        for (__typeof__(index##_low) index##_high = (high); index##_low < index##_high;) {        \
            const __typeof__(index##_low) index = index##_low + (index##_high - index##_low) / 2; \
            if (test)                                                                             \
                index##_high = index;                                                             \
            else                                                                                  \
                index##_low = index + 1;                                                          \
        }                                                                                         \
        index##_low;                                                                              \
    })

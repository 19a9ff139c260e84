/* Code with known hot lines, loops, cases and calls. The tests find lines by their comments. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))
#define WITHIN inline __attribute__((always_inline))

static volatile uint64_t sink;
static volatile uint32_t rounds = 300;

static WITHIN uint64_t scramble(uint64_t value)
{
    return value / (sink | 3) / (sink | 5) + value * 77; /* inlined line */
}

APART static uint64_t nest(uint32_t count)
{
    uint64_t value = 1;
    for (uint32_t i = 0; i < count; i++) { /* outer loop */
        sink = i;
        for (uint32_t j = 0; j < rounds; j++) /* inner loop */
            value = scramble(value + j);      /* inlining line */
    }
    return value;
}

APART static uint64_t interpret(uint32_t count)
{
    uint64_t value = 1;
    for (uint32_t i = 0; i < count; i++) { /* dispatch loop */
        switch ((value >> 7 ^ i) % 11) {
        case 0:
            value += sink;
            break;
        case 1:
            value *= 31;
            break;
        case 2:
            sink = value;
            break;
        case 3:
            value ^= value << 9;
            break;
        case 4:
            value -= rounds;
            break;
        case 5:
            value /= sink | 1;
            break;
        case 6:
            value = ~value;
            break;
        default:
            value += 12345;
        }
    }
    return value;
}

APART static uint64_t descend(uint32_t depth)
{
    if (depth == 0)
        return sink;
    sink = descend(depth - 1) + descend(depth - 1);
    return sink / 3;
}

APART uint64_t never_called(uint32_t count);
APART uint64_t never_called(uint32_t count)
{
    return interpret(count + 1); /* tail call */
}

int main(int argc, char **argv)
{
    const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    while ((double)clock() < seconds * CLOCKS_PER_SEC) { /* driving loop */
        sink = nest(rounds);                             /* call of nest */
        sink = interpret(rounds * 300);
        sink = descend(16);
    }
    return 0;
}

/*
 * Usage: phases NAME:MILLISECONDS...
 * Spends each stretch of wall time in spin_alpha, spin_beta or spin_gamma, or asleep ("idle"), and
 * prints "NAME FROM_NS TO_NS" on CLOCK_MONOTONIC for each.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The differing steps keep a compiler or a linker from folding the three into one. */
#define SPINNER(name, step)                                          \
    __attribute__((noinline)) static void name(uint64_t deadline_ns) \
    {                                                                \
        volatile uint64_t sum = 0;                                   \
        while (now_ns() < deadline_ns)                               \
            for (uint32_t i = 0; i < 50000; i++)                     \
                sum += (step);                                       \
    }

SPINNER(spin_alpha, 3)
SPINNER(spin_beta, 5)
SPINNER(spin_gamma, 7)

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *colon = strchr(argv[i], ':');
        if (colon == NULL)
            return 2;
        *colon = '\0';
        const uint64_t length_ms = strtoull(colon + 1, NULL, 10);
        const uint64_t from_ns = now_ns();
        const uint64_t deadline_ns = from_ns + length_ms * 1000000;
        if (strcmp(argv[i], "alpha") == 0)
            spin_alpha(deadline_ns);
        else if (strcmp(argv[i], "beta") == 0)
            spin_beta(deadline_ns);
        else if (strcmp(argv[i], "gamma") == 0)
            spin_gamma(deadline_ns);
        else
            usleep((useconds_t)(length_ms * 1000));
        printf("%s %" PRIu64 " %" PRIu64 "\n", argv[i], from_ns, now_ns());
        fflush(stdout);
    }
    return 0;
}

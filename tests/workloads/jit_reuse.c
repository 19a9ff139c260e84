/*
 * Usage: jit_reuse [SECONDS [IDLE_FUNCTIONS]]
 * Runs generated code as first_tenant, and then at the very same address as second_tenant.
 * The map also lists IDLE_FUNCTIONS that never run.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const uint32_t countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
static const uint8_t countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

static void run_as(FILE *map, char *code, const char *name, double until_s)
{
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof countdown, name);
    fflush(map);
    while ((double)clock() < until_s * CLOCKS_PER_SEC)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == NULL || code == MAP_FAILED)
        return 1;
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i > 0; i--)
        fprintf(map, "%lx 1 idle_%ld\n", (unsigned long)i, i);
    run_as(map, code, "first_tenant", 0.8);
    run_as(map, code, "second_tenant", argc > 1 ? strtod(argv[1], NULL) : 3);
    return unlink(path);
}

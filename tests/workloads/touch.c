/*
 * Touches known objects with known strides, each from a function of its own, slowly enough that
 * every page fault is sampled. Usage: touch FILE, or touch storm SECONDS. It prints the address of
 * the anonymous mapping, or how many mappings the storm made.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define PAGES 40L
#define PAUSE_US 1500

#define TOUCHER(name)                                                                    \
    __attribute__((noinline)) static void name(volatile char *at, long count, long step) \
    {                                                                                    \
        for (long i = 0; i < count; i++) {                                               \
            at[i * step] = __LINE__ % 100;                                               \
            usleep(PAUSE_US);                                                            \
        }                                                                                \
    }

TOUCHER(fill_zeroed)
TOUCHER(fill_preset)
TOUCHER(fill_block)
TOUCHER(fill_stack)
TOUCHER(fill_anonymous)
TOUCHER(fill_file)

static char zeroed_table[PAGES * PAGE] __attribute__((aligned(PAGE)));
static char preset_table[PAGES * PAGE] __attribute__((aligned(PAGE))) = {1};

__attribute__((noinline)) static void *use_stack(void *unused)
{
    char frame[PAGES * PAGE];
    fill_stack(frame + sizeof frame - 1, PAGES, -PAGE);
    return unused;
}

__attribute__((noinline)) static void use_block(void)
{
    /* meson test sets MALLOC_PERTURB_, which would have malloc touch the pages first. */
    mallopt(M_PERTURB, 0);
    /* Small enough to come from the program break. */
    char *block = malloc(PAGES / 2 * PAGE);
    fill_block(block, PAGES / 2, PAGE);
    free(block);
}

static char *map(long size_bytes, int fd)
{
    char *at = mmap(NULL, (size_t)size_bytes, PROT_READ | PROT_WRITE,
                    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_PRIVATE, fd, 0);
    if (at == MAP_FAILED)
        exit(1);
    return at;
}

static int storm(double seconds)
{
    long count = 0;
    for (; count % 256 != 0 || (double)clock() < seconds * CLOCKS_PER_SEC; count++) {
        volatile char *at = map(PAGE, -1);
        *at = 1;
        munmap((void *)at, PAGE);
    }
    printf("%ld\n", count);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "storm") == 0)
        return storm(strtod(argv[2], NULL));
    const int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    if (fd < 0 || ftruncate(fd, PAGES * PAGE) != 0)
        return 2;
    fill_zeroed(zeroed_table, PAGES, PAGE);
    fill_preset(preset_table, PAGES, PAGE);
    use_block();
    use_stack(NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, use_stack, NULL) != 0)
        return 1;
    pthread_join(thread, NULL);

    /* The file takes the addresses that the anonymous mapping had. */
    char *anonymous = map(3 * PAGES * PAGE, -1);
    fill_anonymous(anonymous, PAGES, 3 * PAGE);
    munmap(anonymous, 3 * PAGES * PAGE);
    fill_file(map(PAGES * PAGE, fd), PAGES, PAGE);
    printf("%p\n", (void *)anonymous);
    return 0;
}

/*
 * Usage: touch_then_spin PAGES MILLISECONDS
 * Takes one page fault for each page in touch_pages, then that much CPU time and no fault in spin.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

__attribute__((noinline)) static void touch_pages(long count)
{
    for (long i = 0; i < count; i++) {
        volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap((void *)page, 1);
    }
}

__attribute__((noinline)) static void spin(long length_ms)
{
    const clock_t end = clock() + length_ms * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        for (volatile int i = 0; i < 500000; i++)
            continue;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    touch_pages(strtol(argv[1], NULL, 10));
    spin(strtol(argv[2], NULL, 10));
    return 0;
}

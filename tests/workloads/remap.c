/*
 * remap anonymous|memfd|file|generated now|later: replaces its own code by a copy at the same
 * addresses, as servers do for huge pages, and spins in it. "generated" spins in other code that it
 * puts in the place of a function. With "later" it waits for a line first. It can be a library.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define PAGE 65536UL

static volatile unsigned long sink;

static KEEP __attribute__((aligned(PAGE))) void leaf(void)
{
    for (unsigned long i = 0; i < 1000000; i++)
        sink += i;
}

static KEEP void middle(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        leaf();
    sink++;
}

static KEEP __attribute__((aligned(PAGE))) void other_leaf(void)
{
    for (volatile unsigned long i = 0; i < 1000000; i++)
        continue;
}

static int remap(const char *kind)
{
    void *code = (void *)leaf;
    int fd = -1;
    if (strcmp(kind, "memfd") == 0)
        fd = memfd_create("text", 0);
    else if (strcmp(kind, "file") == 0)
        fd = open(".", O_TMPFILE | O_RDWR, 0600);
    if (fd >= 0)
        return write(fd, code, PAGE) != PAGE ||
               mmap(code, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0) != code;
    char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, code, PAGE);
    if (strcmp(kind, "generated") == 0)
        memcpy(copy, (void *)other_leaf, 128);
    __builtin___clear_cache(copy, copy + PAGE);
    return mprotect(copy, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
           mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code ||
           mprotect(code, PAGE, PROT_READ | PROT_EXEC) != 0;
}

int main(int count, char **words)
{
    if (count != 3 || remap(words[1]) != 0)
        return 1;
    puts("started");
    fflush(stdout);
    if (strcmp(words[2], "later") == 0)
        getchar();
    middle();
    return 0;
}

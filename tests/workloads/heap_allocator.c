/* An allocator that never frees. Like many, its calloc and realloc call its malloc. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_BYTES 16

static _Alignas(16) char arena[32 << 20];
static size_t used_bytes;

void *malloc(size_t size)
{
    if (size > sizeof arena / 2 || used_bytes > sizeof arena / 4) {
        errno = ENOMEM;
        return NULL;
    }
    char *block = arena + used_bytes + HEADER_BYTES;
    memcpy(block - HEADER_BYTES, &size, sizeof size);
    used_bytes += HEADER_BYTES + (size + 15) / 16 * 16;
    return block;
}

void *calloc(size_t nmemb, size_t size)
{
    return malloc(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    void *block = malloc(size);
    if (ptr != NULL && block != NULL) {
        size_t old_size;
        memcpy(&old_size, (char *)ptr - HEADER_BYTES, sizeof old_size);
        memcpy(block, ptr, old_size < size ? old_size : size);
    }
    return block;
}

void free(void *ptr)
{
    (void)ptr;
}

/* A library that only plugin_guest.cpp needs. It leaks 30 bytes for each call. */
#include <stdlib.h>

void *library_grow(void *block);

void *volatile library_kept;

void *library_grow(void *block)
{
    library_kept = malloc(30);
    return block != NULL ? realloc(block, 200000) : NULL;
}

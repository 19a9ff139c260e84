/*
 * Allocates arrays that may take megabytes and are accessed at random. Large ones get huge pages:
 * with normal pages nearly every access misses the TLB, which in a virtual machine costs more than
 * the work itself. Release them with free().
 */
#pragma once

#include <glib.h>
#include <stdlib.h>

/* Uninitialized. Pages that are never written mostly use no memory. */
void *bulk_new(size_t count, size_t entry_bytes);
void *bulk_new0(size_t count, size_t entry_bytes);
/* Like realloc() for `count` entries, but copies only the first `kept`. */
void *bulk_renew(void *entries, size_t kept, size_t count, size_t entry_bytes);

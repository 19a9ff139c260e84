/*
 * Arrays that may take megabytes and are read out of order. A large one asks for huge pages: with
 * small ones nearly every access misses the TLB, which in a virtual machine costs more than the
 * work. free() frees them.
 */
#pragma once

#include <glib.h>
#include <stdlib.h>

/* Its contents are undefined. Room that is never written mostly costs nothing. */
void *bulk_new(size_t count, size_t entry_bytes);
void *bulk_new0(size_t count, size_t entry_bytes);
/* Replaces the array with one for `count` entries, which starts with its first `kept`. */
void *bulk_renew(void *entries, size_t kept, size_t count, size_t entry_bytes);

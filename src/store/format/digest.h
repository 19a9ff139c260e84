/* A page's sums as an index holds them, which answer for the page while it stays on the disk. */
#pragma once

#include "page.h"

GBytes *digest_encode(const Page *page);

typedef struct {
    GBytes *bytes;
    uint32_t first_id; /* added to the keys that were encoded, before `key_of` sees them */
    PageKeyFunc key_of;
    void *user;
} DigestSource;

/* Goes through all of it. */
Sums digest_search(const DigestSource *source, uint32_t key);

/* Decoded, for many lookups. */
typedef struct Digest Digest;

Digest *digest_new(const DigestSource *source);
void digest_free(Digest *digest);
size_t digest_memory_bytes(const Digest *digest);
Sums digest_sums(const Digest *digest, uint32_t key);

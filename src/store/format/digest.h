/* A page's sums as an index holds them, which answer for the page while it stays on the disk. */
#pragma once

#include "page.h"

GBytes *digest_encode(const Page *page);

typedef struct Digest Digest;

/* `first_id` is added to the keys that were encoded, before `key_of` sees them. */
Digest *digest_new(GBytes *bytes, uint32_t first_id, PageKeyFunc key_of, void *user);
void digest_free(Digest *digest);
Sums digest_sums(const Digest *digest, uint32_t key);

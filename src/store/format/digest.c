#include "digest.h"

#include <stdlib.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"

/* A mean is kept to this fraction of the metric's last decimal place. */
#define MEAN_STEPS 1024

static uint64_t whole(double value)
{
    return (uint64_t)(int64_t)CLAMP(round(value), -0x1p62, 0x1p62);
}

GBytes *digest_encode(const Page *page)
{
    GByteArray *out = g_byte_array_new();
    uint32_t next_key = 0;
    uint64_t last_covered_ns = 0;
    uint32_t key = 0;
    Sums sums;
    for (uint32_t i = 0; page_column(page, i, &key, &sums); i++) {
        if (sums.covered_ns == 0)
            continue;
        bytes_put_varint(out, key - next_key);
        next_key = key + 1;
        bytes_put_varint(out, zigzag_encode(whole(sums.covered_ns) - last_covered_ns));
        last_covered_ns = whole(sums.covered_ns);
        bytes_put_varint(out, zigzag_encode(whole(sums.min)));
        bytes_put_varint(out, whole(sums.max - sums.min));
        if (sums.max > sums.min)
            bytes_put_varint(
                out, whole(fmax(sums.weighted / sums.covered_ns - sums.min, 0) * MEAN_STEPS));
    }
    return g_byte_array_free_to_bytes(out);
}

typedef struct {
    uint32_t key;
    Sums sums;
} DigestEntry;

struct Digest {
    size_t count;
    DigestEntry entries[]; /* by rising key */
};

static int compare_entries(const void *left, const void *right)
{
    const uint32_t a = ((const DigestEntry *)left)->key;
    const uint32_t b = ((const DigestEntry *)right)->key;
    return (a > b) - (a < b);
}

Digest *digest_new(GBytes *bytes, uint32_t first_id, PageKeyFunc key_of, void *user)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(DigestEntry));
    Cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    uint64_t covered_ns = 0;
    for (uint32_t id = first_id; cursor_left(&cursor) > 0 && entries->len < MAX_METRICS; id++) {
        id += (uint32_t)cursor_varint(&cursor);
        covered_ns += zigzag_decode(cursor_varint(&cursor));
        const double min = (double)(int64_t)zigzag_decode(cursor_varint(&cursor));
        const double spread = (double)cursor_varint(&cursor);
        const double rise =
            spread > 0 ? fmin((double)cursor_varint(&cursor) / MEAN_STEPS, spread) : 0;
        const DigestEntry entry = {
            key_of(id, user),
            {min, min + spread, (min + rise) * (double)covered_ns, (double)covered_ns}};
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_entries);

    Digest *digest = g_malloc(sizeof *digest + entries->len * sizeof(DigestEntry));
    digest->count = 0;
    for (guint i = 0; i < entries->len; i++) {
        const DigestEntry *entry = &g_array_index(entries, DigestEntry, i);
        if (digest->count > 0 && digest->entries[digest->count - 1].key == entry->key)
            sums_add(&digest->entries[digest->count - 1].sums, entry->sums);
        else
            digest->entries[digest->count++] = *entry;
    }
    return digest;
}

void digest_free(Digest *digest)
{
    g_free(digest);
}

Sums digest_sums(const Digest *digest, uint32_t key)
{
    const DigestEntry *entry = bsearch(&(DigestEntry){.key = key}, digest->entries, digest->count,
                                       sizeof *entry, compare_entries);
    return entry != NULL ? entry->sums : SUMS_EMPTY;
}

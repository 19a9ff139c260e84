#include "drilltop/base/bulk.h"

#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define CACHE_LINE_BYTES ((size_t)64)

void *bulk_new(size_t count, size_t entry_bytes)
{
    const size_t size_bytes = count * entry_bytes;
    const size_t unit_bytes =
        size_bytes >= HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES;
    const size_t units = MAX((size_bytes + unit_bytes - 1) / unit_bytes, 1);
    void *entries = aligned_alloc(unit_bytes, units * unit_bytes);
    if (entries == NULL)
        g_error("failed to allocate %zu bytes", size_bytes);
    if (unit_bytes == HUGE_PAGE_BYTES)
        madvise(entries, units * unit_bytes, MADV_HUGEPAGE);
    return entries;
}

void *bulk_new0(size_t count, size_t entry_bytes)
{
    return memset(bulk_new(count, entry_bytes), 0, count * entry_bytes);
}

void *bulk_renew(void *entries, size_t kept, size_t count, size_t entry_bytes)
{
    void *larger = memcpy(bulk_new(count, entry_bytes), entries, kept * entry_bytes);
    free(entries);
    return larger;
}

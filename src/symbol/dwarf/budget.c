#include "budget.h"

#include "drilltop/base/clock.h"
#include "drilltop/base/memory_limit.h"

#define SMALL_FILE_BYTES (32 << 20)
#define SMALL_TOTAL_BYTES (64 << 20)
#define LARGE_BYTES (UINT64_C(4) << 30)
#define MEASURE_EVERY_NS NS_PER_S

DwarfBudget budget_small(void)
{
    return (DwarfBudget){.file_bytes = memory_share(SMALL_FILE_BYTES, 8),
                         .total_bytes = memory_share(SMALL_TOTAL_BYTES, 4),
                         .is_small = true};
}

DwarfBudget budget_large(void)
{
    const uint64_t size_bytes = memory_share(LARGE_BYTES, 2);
    return (DwarfBudget){.file_bytes = size_bytes, .total_bytes = size_bytes};
}

bool budget_allows(DwarfBudget *budget, uint64_t size_bytes)
{
    if (budget->used_bytes + size_bytes > budget->total_bytes)
        return false;
    const uint64_t now_ns = clock_now_ns();
    if (now_ns > budget->measured_ns + MEASURE_EVERY_NS) {
        budget->free_bytes = memory_room("/proc").free_bytes;
        budget->measured_ns = now_ns;
    }
    if (size_bytes > budget->free_bytes / 2)
        return false;
    budget->free_bytes -= size_bytes;
    return true;
}

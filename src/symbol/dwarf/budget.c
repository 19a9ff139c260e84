#include "budget.h"

#include <inttypes.h>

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

/* It never allows over half of the free memory. */
static bool budget_allows(DwarfBudget *budget, uint64_t size_bytes)
{
    if (budget->used_bytes + size_bytes > budget->total_bytes)
        return false;
    const uint64_t now_ns = clock_now_ns();
    if (now_ns > budget->measured_ns + MEASURE_EVERY_NS) {
        budget->free_bytes = memory_limit_read("/proc").free_bytes;
        budget->measured_ns = now_ns;
    }
    if (size_bytes > budget->free_bytes / 2)
        return false;
    budget->free_bytes -= size_bytes;
    return true;
}

static const char *advice(const DwarfContext *context)
{
    if (!context->budget->is_small)
        return "give drilltop more memory";
    if (image_module(context->image)->build_id[0] == '\0')
        return "it has no build id to find it by later, so record with --lines";
    return "reports add them where the binary is at hand, or record with --lines";
}

bool dwarf_context_allows(const DwarfContext *context, uint64_t size_bytes)
{
    const bool allowed = budget_allows(context->budget, size_bytes);
    if (!allowed)
        image_add_notice(
            context->image,
            "no memory is left for its DWARF, so lines and inlined functions were left out; %s",
            advice(context));
    return allowed;
}

bool dwarf_context_allows_file(const DwarfContext *context, uint64_t size_bytes)
{
    if (size_bytes <= context->budget->file_bytes)
        return dwarf_context_allows(context, size_bytes);
    image_add_notice(context->image,
                     "its %" PRIu64 " MiB of DWARF exceed the %" PRIu64
                     " MiB allowed, so lines and inlined functions were left out; %s",
                     (size_bytes >> 20) + 1, context->budget->file_bytes >> 20, advice(context));
    return false;
}

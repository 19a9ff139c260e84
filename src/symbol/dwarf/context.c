#include "context.h"

#include <inttypes.h>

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

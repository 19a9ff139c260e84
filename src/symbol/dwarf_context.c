#include "dwarf_context.h"

#include <inttypes.h>

bool dwarf_context_allows(const DwarfContext *context, uint64_t size_bytes)
{
    const bool allowed = budget_allows(context->budget, size_bytes);
    if (!allowed)
        image_add_notice(context->image,
                         "no memory is left for its DWARF, so lines and inlined functions are "
                         "missing; a report adds them where the binary and the memory are at hand");
    return allowed;
}

bool dwarf_context_allows_file(const DwarfContext *context, uint64_t size_bytes)
{
    if (size_bytes <= context->budget->file_bytes)
        return dwarf_context_allows(context, size_bytes);
    image_add_notice(context->image,
                     "its %" PRIu64 " MiB of DWARF exceed the %" PRIu64
                     " MiB allowed, so lines and inlined functions were left out; a report adds "
                     "them where the binary and the memory are at hand",
                     (size_bytes >> 20) + 1, context->budget->file_bytes >> 20);
    return false;
}

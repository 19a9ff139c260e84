/* How memory and swap are used. */
#include <errno.h>
#include <math.h>

#include "../common/source.h"

#define PATH "/proc/meminfo"
#define ARC_PATH "/proc/spl/kstat/zfs/arcstats"

static const MetricTemplate templates[] = {
    {"mem.used", "Memory used", "faults", UNIT_BYTES, 0},
    {"mem.available", "Memory available", "faults", UNIT_BYTES, 0},
    {"mem.cache", "Memory cache", "faults", UNIT_BYTES, 0},
    {"mem.dirty", "Memory dirty", "blocked", UNIT_BYTES, 0},
    {"swap.used", "Swap used", "faults", UNIT_BYTES, 0},
    {"swap.free", "Swap free", "faults", UNIT_BYTES, 0},
};

/* NaN where the field is missing or holds more than is possible. */
static double field_bytes(const char *text, const char *name, double max_bytes)
{
    uint64_t kib;
    if (!procfile_field(text, name, &kib) || (double)kib * 1024 > max_bytes)
        return NAN;
    return (double)kib * 1024;
}

/*
 * How much of its cache (the ARC) ZFS would give back. The kernel counts that as neither cache nor
 * available. A container sees its host's ARC; one that is larger than the memory in use is ignored.
 */
static double shrinkable_arc_bytes(double occupied_bytes)
{
    g_autofree char *text = sysfs_text(ARC_PATH);
    uint64_t size[2]; /* a line is the name, a type and the value */
    uint64_t least[2];
    const char *size_line = text != NULL ? procfile_number_after(text, "\nsize ", size) : NULL;
    const char *least_line = text != NULL ? procfile_number_after(text, "\nc_min ", least) : NULL;
    if (size_line == NULL || least_line == NULL || !procfile_parse_numbers(size_line, size, 2) ||
        !procfile_parse_numbers(least_line, least, 2) || (double)size[1] > occupied_bytes)
        return 0;
    return fmax(0, (double)size[1] - (double)least[1]);
}

static void memory_poll(SourceContext *context)
{
    const char *text = context->text;
    const double max_bytes = 0x1p52; /* all that x86-64 and arm64 can address */
    const double total = field_bytes(text, "MemTotal", max_bytes);
    if (isnan(total))
        source_unreadable(context, PATH, ENODATA);
    const double unused = field_bytes(text, "MemFree", total);
    const double arc = shrinkable_arc_bytes(total - unused);
    const double cache =
        field_bytes(text, "Cached", total) + field_bytes(text, "SReclaimable", total);

    double available = field_bytes(text, "MemAvailable", max_bytes);
    if (available > total) /* some containers show the host's figure */
        available = unused + cache;
    available += arc;
    if (available > total)
        available = total;

    const double swap = field_bytes(text, "SwapTotal", max_bytes);
    const double swap_free = field_bytes(text, "SwapFree", swap);
    const double values[G_N_ELEMENTS(templates)] = {
        total - available, available, cache + arc, field_bytes(text, "Dirty", total),
        swap - swap_free,  swap_free,
    };
    source_add(context, context->metrics, values, G_N_ELEMENTS(values));
}

const MetricSource memory_source = {memory_poll, templates, G_N_ELEMENTS(templates), PATH};

/* Page faults, swapping and OOM kills. */
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "../common/counter.h"
#include "../common/source.h"

#define PATH "/proc/vmstat"
#define MAX_PAGES_PER_S 1e9
#define MAX_KILLS_PER_S 1e5

enum {
    FAULTS,
    MAJOR_FAULTS,
    SWAP_IN,
    SWAP_OUT,
    OOM_KILLS,
    ITEMS
};

static const char *const fields[ITEMS] = {"pgfault", "pgmajfault", "pswpin", "pswpout", "oom_kill"};

static const MetricTemplate templates[] = {
    {"mem.page_faults", "Page faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.minor_faults", "Minor faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.major_faults", "Major faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.oom_kills", "OOM kills", "faults", UNIT_COUNT, 0},
    {"swap.in", "Swap in", "faults", UNIT_BYTES_PER_SECOND, 0},
    {"swap.out", "Swap out", "faults", UNIT_BYTES_PER_SECOND, 0},
};

static void paging_poll(SourceContext *context)
{
    KernelCounter *counters = context->state;
    double items[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        uint64_t count;
        if (!procfile_field(context->text, fields[i], &count)) {
            source_unreadable(context, PATH, ENODATA);
            items[i] = NAN;
        } else if (i == OOM_KILLS) {
            items[i] = counter_change(&counters[i], count, context->now_ns, MAX_KILLS_PER_S);
        } else {
            items[i] = counter_rate(&counters[i], count, context->now_ns, MAX_PAGES_PER_S);
        }
    }
    /* A major fault is counted when it starts, and among all faults only when it ends. */
    const double minor = items[FAULTS] - items[MAJOR_FAULTS];
    const double values[G_N_ELEMENTS(templates)] = {
        items[FAULTS],    minor < 0 ? 0 : minor,          items[MAJOR_FAULTS],
        items[OOM_KILLS], items[SWAP_IN] * getpagesize(), items[SWAP_OUT] * getpagesize(),
    };
    source_add(context, context->metrics, values, G_N_ELEMENTS(values));
}

const MetricSource paging_source = {paging_poll, templates, G_N_ELEMENTS(templates), PATH,
                                    sizeof(KernelCounter[ITEMS])};

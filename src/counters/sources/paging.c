/* Page faults, swapping and OOM kills. */
#include <errno.h>
#include <libproc2/vmstat.h>
#include <unistd.h>

#include "../counter.h"
#include "../source.h"

enum {
    FAULTS,
    MAJOR_FAULTS,
    SWAP_IN,
    SWAP_OUT,
    OOM_KILLS,
    ITEMS
};

static const MetricForm forms[] = {
    {"mem.page_faults", "Page faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.minor_faults", "Minor faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.major_faults", "Major faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.oom_kills", "OOM kills", "faults", UNIT_COUNT, 0},
    {"swap.in", "Swap in", "faults", UNIT_BYTES_PER_SECOND, 0},
    {"swap.out", "Swap out", "faults", UNIT_BYTES_PER_SECOND, 0},
};

typedef struct {
    struct vmstat_info *info;
    Metric *metrics;
    Counter counters[ITEMS];
} Paging;

static void *paging_open(Sheet *sheet)
{
    struct vmstat_info *info = NULL;
    const int result = procps_vmstat_new(&info);
    if (result < 0) {
        sheet_unreadable(sheet, "/proc/vmstat", -result);
        return NULL;
    }
    Paging *paging = g_new0(Paging, 1);
    paging->info = info;
    paging->metrics = sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
    return paging;
}

static void paging_close(void *state)
{
    Paging *paging = state;
    procps_vmstat_unref(&paging->info);
    g_free(paging->metrics);
    g_free(paging);
}

static void paging_poll(void *state, Sheet *sheet)
{
    Paging *paging = state;
    enum vmstat_item items[ITEMS] = {VMSTAT_PGFAULT, VMSTAT_PGMAJFAULT, VMSTAT_PSWPIN,
                                     VMSTAT_PSWPOUT, VMSTAT_OOM_KILL};
    const struct vmstat_stack *row = procps_vmstat_select(paging->info, items, ITEMS);
    /* The library gives zero for a line that it did not find, and no running system has that. */
    if (row == NULL || row->head[FAULTS].result.ul_int == 0) {
        sheet_unreadable(sheet, "/proc/vmstat", row == NULL ? errno : ENODATA);
        return;
    }

    double rates[OOM_KILLS];
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        rates[i] = counter_rate(&paging->counters[i], row->head[i].result.ul_int, sheet->now_ns);
    const uint64_t kills = row->head[OOM_KILLS].result.ul_int;
    /* A major fault is counted when it starts, and among all faults only when it ends. */
    const double minor = rates[FAULTS] - rates[MAJOR_FAULTS];
    const double values[G_N_ELEMENTS(forms)] = {
        rates[FAULTS],
        minor < 0 ? 0 : minor,
        rates[MAJOR_FAULTS],
        counter_change(&paging->counters[OOM_KILLS], kills, sheet->now_ns),
        rates[SWAP_IN] * getpagesize(),
        rates[SWAP_OUT] * getpagesize(),
    };
    sheet_add(sheet, paging->metrics, values, G_N_ELEMENTS(values));
}

const Source paging_source = {paging_open, paging_poll, paging_close, 0};

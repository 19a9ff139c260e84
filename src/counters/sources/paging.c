/* Page faults, swapping and OOM kills. */
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "../counter.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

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

static const MetricForm forms[] = {
    {"mem.page_faults", "Page faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.minor_faults", "Minor faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.major_faults", "Major faults", "faults", UNIT_PER_SECOND, 0},
    {"mem.oom_kills", "OOM kills", "faults", UNIT_COUNT, 0},
    {"swap.in", "Swap in", "faults", UNIT_BYTES_PER_SECOND, 0},
    {"swap.out", "Swap out", "faults", UNIT_BYTES_PER_SECOND, 0},
};

typedef struct {
    ProcFile *file;
    Metric *metrics;
    Counter counters[ITEMS];
} Paging;

static void *paging_open(Sheet *sheet)
{
    ProcFile *file = procfile_open(PATH);
    if (file == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return NULL;
    }
    Paging *paging = g_new0(Paging, 1);
    paging->file = file;
    paging->metrics = sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
    return paging;
}

static void paging_close(void *state)
{
    Paging *paging = state;
    procfile_close(paging->file);
    g_free(paging->metrics);
    g_free(paging);
}

static void paging_poll(void *state, Sheet *sheet)
{
    Paging *paging = state;
    const char *text = procfile_read(paging->file);
    if (text == NULL) {
        sheet_unreadable(sheet, PATH, errno);
        return;
    }

    double items[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        uint64_t count;
        if (!procfile_field(text, fields[i], &count)) {
            sheet_unreadable(sheet, PATH, ENODATA);
            items[i] = NAN;
        } else if (i == OOM_KILLS) {
            items[i] = counter_change(&paging->counters[i], count, sheet->now_ns, MAX_KILLS_PER_S);
        } else {
            items[i] = counter_rate(&paging->counters[i], count, sheet->now_ns, MAX_PAGES_PER_S);
        }
    }
    /* A major fault is counted when it starts, and among all faults only when it ends. */
    const double minor = items[FAULTS] - items[MAJOR_FAULTS];
    const double values[G_N_ELEMENTS(forms)] = {
        items[FAULTS],    minor < 0 ? 0 : minor,          items[MAJOR_FAULTS],
        items[OOM_KILLS], items[SWAP_IN] * getpagesize(), items[SWAP_OUT] * getpagesize(),
    };
    sheet_add(sheet, paging->metrics, values, G_N_ELEMENTS(values));
}

const Source paging_source = {paging_open, paging_poll, paging_close, 0};

/* The load averages, which the kernel works out every five seconds. */
#include <errno.h>

#include "../source.h"
#include "drilltop/counters/procfile.h"

#define PATH "/proc/loadavg"

static const MetricForm forms[] = {
    {"sched.load1", "Load, 1 min", "queued", UNIT_COUNT, 2},
    {"sched.load5", "Load, 5 min", "queued", UNIT_COUNT, 2},
    {"sched.load15", "Load, 15 min", "queued", UNIT_COUNT, 2},
};

static void *load_open(Sheet *sheet)
{
    return sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
}

static void load_poll(void *metrics, Sheet *sheet)
{
    double loads[G_N_ELEMENTS(forms)];
    g_autofree char *text = procfile_text(PATH);
    char *at = text;
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        const char *start = at;
        if (text != NULL)
            loads[i] = g_ascii_strtod(start, &at);
        if (at == start) {
            sheet_unreadable(sheet, PATH, text == NULL ? errno : ENODATA);
            return;
        }
    }
    sheet_add(sheet, metrics, loads, G_N_ELEMENTS(loads));
}

const Source load_source = {load_open, load_poll, g_free, 2 * NS_PER_S};

/* The load averages, which the kernel works out every five seconds. */
#include <libproc2/misc.h>

#include "../source.h"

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
    const int result = procps_loadavg(&loads[0], &loads[1], &loads[2]);
    if (result < 0)
        sheet_unreadable(sheet, "/proc/loadavg", -result);
    else
        sheet_add(sheet, metrics, loads, G_N_ELEMENTS(loads));
}

const Source load_source = {load_open, load_poll, g_free, 2 * NS_PER_S};

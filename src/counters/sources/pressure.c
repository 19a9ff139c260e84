/* Pressure stall information: the share of time in which tasks waited for a resource. */
#include <errno.h>
#include <string.h>

#include "../counter.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

/* The kernel adds a stall's time late now and then, so a little over 100% is no fault. */
#define MAX_STALLED_US_PER_S 1e7

/* In the order of the files' lines, "some" and "full". */
static const MetricForm forms[] = {
    {"pressure.cpu", "CPU pressure", "queued", UNIT_PERCENT, 1},
    {"pressure.io", "I/O pressure", "blocked", UNIT_PERCENT, 1},
    {"pressure.io.full", "I/O pressure, full", "blocked", UNIT_PERCENT, 1},
    {"pressure.memory", "Memory pressure", "blocked", UNIT_PERCENT, 1},
    {"pressure.memory.full", "Memory pressure, full", "blocked", UNIT_PERCENT, 1},
};

static const struct {
    const char *path;
    size_t first_form;
    size_t line_count;
} resources[] = {
    {"/proc/pressure/cpu", 0, 1}, /* for the whole system its "full" is undefined */
    {"/proc/pressure/io", 1, 2},
    {"/proc/pressure/memory", 3, 2},
};

typedef struct {
    ProcFile *files[G_N_ELEMENTS(resources)];
    Metric *metrics;
    Counter stalled_us[G_N_ELEMENTS(forms)];
} Pressure;

static void pressure_close(void *state)
{
    Pressure *pressure = state;
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        g_clear_pointer(&pressure->files[i], procfile_close);
    g_free(pressure->metrics);
    g_free(pressure);
}

static void *pressure_open(Sheet *sheet)
{
    Pressure *pressure = g_new0(Pressure, 1);
    int errnums[G_N_ELEMENTS(resources)];
    bool any_open = false;
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        pressure->files[i] = procfile_open(resources[i].path);
        errnums[i] = errno;
        any_open |= pressure->files[i] != NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        /* With psi=0, some kernels hide the files and others refuse to read them. */
        if (!any_open && (errnums[i] == ENOENT || errnums[i] == EOPNOTSUPP))
            sheet_notice(sheet, false, "No pressure charts: boot with psi=1 to get them");
        else if (pressure->files[i] == NULL)
            sheet_unreadable(sheet, resources[i].path, errnums[i]);
    }
    if (!any_open) {
        pressure_close(pressure);
        return NULL;
    }
    pressure->metrics = sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL);
    return pressure;
}

static void poll_resource(Pressure *pressure, size_t resource, Sheet *sheet)
{
    char *text = procfile_read(pressure->files[resource]);
    if (text == NULL) {
        sheet_unreadable(sheet, resources[resource].path, errno);
        return;
    }
    for (size_t line = 0; line < resources[resource].line_count; line++) {
        const char *fields = strsep(&text, "\n");
        uint64_t total_us;
        if (fields == NULL || !g_str_has_prefix(fields, line == 0 ? "some" : "full") ||
            procfile_number_after(fields, "total=", &total_us) == NULL) {
            sheet_unreadable(sheet, resources[resource].path, ENODATA);
            continue;
        }
        const size_t form = resources[resource].first_form + line;
        double percent = counter_rate(&pressure->stalled_us[form], total_us, sheet->now_ns,
                                      MAX_STALLED_US_PER_S) /
                         1e4;
        if (percent > 100)
            percent = 100;
        sheet_add(sheet, &pressure->metrics[form], &percent, 1);
    }
}

static void pressure_poll(void *state, Sheet *sheet)
{
    Pressure *pressure = state;
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        if (pressure->files[i] != NULL)
            poll_resource(pressure, i, sheet);
}

const Source pressure_source = {pressure_open, pressure_poll, pressure_close, 0};

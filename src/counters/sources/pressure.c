/* Pressure stall information: the share of time in which tasks waited for a resource. */
#include <errno.h>
#include <string.h>

#include "../common/counter.h"
#include "../common/source.h"

/* In the order of the files' lines, "some" and "full". */
static const MetricTemplate templates[] = {
    {"pressure.cpu", "CPU pressure", "queued", UNIT_PERCENT, 1},
    {"pressure.io", "I/O pressure", "blocked", UNIT_PERCENT, 1},
    {"pressure.io.full", "I/O pressure, full", "blocked", UNIT_PERCENT, 1},
    {"pressure.memory", "Memory pressure", "blocked", UNIT_PERCENT, 1},
    {"pressure.memory.full", "Memory pressure, full", "blocked", UNIT_PERCENT, 1},
};

static const struct {
    const char *path;
    size_t first_metric;
    size_t line_count;
} resources[] = {
    {"/proc/pressure/cpu", 0, 1}, /* for the whole system its "full" is undefined */
    {"/proc/pressure/io", 1, 2},
    {"/proc/pressure/memory", 3, 2},
};

typedef struct {
    ProcFile *files[G_N_ELEMENTS(resources)];
    KernelCounter stalled_us[G_N_ELEMENTS(templates)];
} Pressure;

static void pressure_close(SourceContext *context)
{
    Pressure *pressure = context->state;
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        g_clear_pointer(&pressure->files[i], procfile_close);
}

static bool pressure_open(SourceContext *context)
{
    Pressure *pressure = context->state;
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
            source_notice(context, false, "No pressure charts: boot with psi=1 to get them");
        else if (pressure->files[i] == NULL)
            source_unreadable(context, resources[i].path, errnums[i]);
    }
    return any_open;
}

static void poll_resource(Pressure *pressure, size_t resource, SourceContext *context)
{
    char *text = procfile_read(pressure->files[resource]);
    if (text == NULL) {
        source_unreadable(context, resources[resource].path, errno);
        return;
    }
    for (size_t line = 0; line < resources[resource].line_count; line++) {
        const char *fields = strsep(&text, "\n");
        uint64_t total_us;
        if (fields == NULL || !g_str_has_prefix(fields, line == 0 ? "some" : "full") ||
            procfile_number_after(fields, "total=", &total_us) == NULL) {
            source_unreadable(context, resources[resource].path, ENODATA);
            continue;
        }
        const size_t index = resources[resource].first_metric + line;
        const double percent =
            counter_stalled_percent(&pressure->stalled_us[index], total_us, context->now_ns);
        source_add(context, &context->metrics[index], &percent, 1);
    }
}

static void pressure_poll(SourceContext *context)
{
    Pressure *pressure = context->state;
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        if (pressure->files[i] != NULL)
            poll_resource(pressure, i, context);
}

const MetricSource pressure_source = {pressure_poll,           templates,
                                      G_N_ELEMENTS(templates), .state_bytes = sizeof(Pressure),
                                      .open = pressure_open,   .close = pressure_close};

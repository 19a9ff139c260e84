/* The load averages, which the kernel works out every five seconds. */
#include <errno.h>

#include "../common/source.h"

#define PATH "/proc/loadavg"

static const MetricTemplate templates[] = {
    {"sched.load1", "Load, 1 min", "queued", UNIT_COUNT, 2},
    {"sched.load5", "Load, 5 min", "queued", UNIT_COUNT, 2},
    {"sched.load15", "Load, 15 min", "queued", UNIT_COUNT, 2},
};

static void load_poll(SourceContext *context)
{
    double loads[G_N_ELEMENTS(templates)];
    g_autofree char *text = sysfs_text(PATH);
    char *at = text;
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        const char *start = at;
        if (text != NULL)
            loads[i] = g_ascii_strtod(start, &at);
        if (at == start) {
            source_unreadable(context, PATH, text == NULL ? errno : ENODATA);
            return;
        }
    }
    source_add(context, context->metrics, loads, G_N_ELEMENTS(loads));
}

const MetricSource load_source = {load_poll, templates, G_N_ELEMENTS(templates),
                                  .period_ns = 2 * NS_PER_S};

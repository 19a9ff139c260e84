/*
 * A source reads one group of metrics, such as the disks'. It is one file under sources/ and one
 * row of SOURCES. Its context holds what all sources need: the open file, the metrics, the devices
 * seen so far, and the readings and notices that come out.
 */
#pragma once

#include "drilltop/base/clock.h"
#include "drilltop/counters/procfile.h"
#include "drilltop/model/metric.h"
#include "drilltop/model/run.h"

/* Describes a metric. A device's name takes the place of any "*" in the name and the title. */
typedef struct {
    const char *name;
    const char *title;
    const char *profile;
    Unit unit;
    uint8_t decimals; /* rates get more where one event in an interval would round to zero */
} MetricTemplate;

typedef struct SourceContext SourceContext;

/* Only `poll` is required. */
typedef struct {
    void (*poll)(SourceContext *context); /* adds readings; a metric that it leaves out has a gap */
    const MetricTemplate *templates;      /* become the context's `metrics` */
    size_t template_count;
    const char *path;   /* a file that is kept open, and read into `text` before each poll */
    size_t state_bytes; /* the size of the context's `state`, which starts as zeros */
    uint64_t period_ns; /* the least time between polls; the last readings are repeated meanwhile */
    /* False if the machine lacks this source. It may add gaps, to list its metrics early. */
    bool (*open)(SourceContext *context);
    void (*close)(SourceContext *context);
} MetricSource;

struct SourceContext {
    const MetricSource *source;
    uint64_t interval_ns;
    struct CpuCounts *cpu_counts; /* NULL where the PMU is to be left alone */
    bool present;                 /* the source has opened */
    ProcFile *file;
    char *text;
    void *state;     /* if `open` allocates this itself, it is still freed for the source */
    Metric *metrics; /* likewise */
    GHashTable *devices;
    uint64_t now_ns;
    uint32_t pending_reads; /* begun in the background; their values come with a later poll */
    GArray *readings;       /* of Reading */
    GPtrArray *notices;     /* of Notice, each one block for g_free() */
};

SourceContext source_context(const MetricSource *source, uint64_t interval_ns,
                             struct CpuCounts *cpu_counts);
bool source_open(SourceContext *context);
void source_poll(SourceContext *context, uint64_t now_ns);
/* Frees the context's contents, whether or not the source has opened. */
void source_close(SourceContext *context);

/* `device` is NULL for templates that have no "*". The result is one block for g_free(). */
Metric *source_make_metrics(const SourceContext *context, const MetricTemplate *templates,
                            size_t count, const char *device);
/* The metrics must last until the source's next poll. */
void source_add(SourceContext *context, const Metric *metrics, const double *values, size_t count);
/* A repeated text is ignored. */
void source_notice(SourceContext *context, bool warning, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void source_unreadable(SourceContext *context, const char *path, int errnum);

/* A CPU, disk or interface, which can come and go. A source's own struct starts with this. */
typedef struct {
    Metric *metrics; /* NULL until the source makes them; freed with the device */
    bool seen;
} Device;

/* Finds the device, or adds it as `size_bytes` of zeros, and marks it as seen in this poll. */
void *source_device(SourceContext *context, const char *name, size_t size_bytes);
/* Ends a poll. A device that it did not see starts afresh if it comes back. */
void source_forget_unseen(SourceContext *context);

/* In polling order. `stat` is first, to count runnable tasks before other sources wake any. */
#define SOURCES(ROW) \
    ROW(stat)        \
    ROW(load)        \
    ROW(memory)      \
    ROW(paging)      \
    ROW(pressure)    \
    ROW(cgroups)     \
    ROW(disk)        \
    ROW(net)         \
    ROW(tcp)         \
    ROW(pmu)         \
    ROW(frequency)   \
    ROW(throttle)    \
    ROW(sensors)

#define SOURCE_DECLARE(name) extern const MetricSource name##_source;
SOURCES(SOURCE_DECLARE)

/* Whether a period has passed, allowing for polls that come a little early or late. */
static inline bool source_is_due(uint64_t last_ns, uint64_t period_ns, uint64_t now_ns)
{
    return last_ns == 0 || now_ns - last_ns >= period_ns - period_ns / 20;
}

/* Where a source writes its readings and notices. */
#pragma once

#include "drilltop/base/clock.h"
#include "drilltop/model/metric.h"
#include "drilltop/model/run.h"

typedef struct {
    uint64_t interval_ns;
    struct CpuCounts *cpu_counts; /* NULL where the PMU is to be left alone */
    uint64_t now_ns;
    uint32_t awaited;   /* readings that the source has asked for, and will add in a later poll */
    GArray *readings;   /* of Reading */
    GPtrArray *notices; /* of Notice, each one block for g_free() */
} Sheet;

/* A metric but for its device, whose name takes the place of "*" in the name and the title. */
typedef struct {
    const char *name;
    const char *title;
    const char *profile;
    Unit unit;
    uint8_t decimals; /* rates get more where one event in an interval would round to zero */
} MetricForm;

/* `device` is NULL for forms that have no "*". The result is one block for g_free(). */
Metric *sheet_make_metrics(const Sheet *sheet, const MetricForm *forms, size_t count,
                           const char *device);

/* The metrics must last until the source's next poll. */
void sheet_add(Sheet *sheet, const Metric *metrics, const double *values, size_t count);

/* A text that was said before is ignored. */
void sheet_notice(Sheet *sheet, bool warning, const char *format, ...) G_GNUC_PRINTF(3, 4);
void sheet_unreadable(Sheet *sheet, const char *path, int errnum);

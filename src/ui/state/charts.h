/* Which charts are on the screen, and in what order. */
#pragma once

#include "drilltop/ui/ui.h"
#include "series.h"

#define CORES_TITLE "Each CPU"
/*
 * With more CPUs than this, Enter on the heat strip opens the busiest, and windows get a CPUs tab.
 */
#define FEW_CPUS 8

typedef enum {
    CHART_METRIC,
    CHART_CORES,
    CHART_SAMPLES,
    CHART_PROCESS,
} ChartKind;

typedef struct {
    ChartKind kind;
    /* The metric's name, or the title of a chart of samples or a process. */
    char *name;
    Scope scope;    /* the samples that explain it; the window is unused */
    size_t rank;    /* charts stand in rising order of this */
    ProcessKey key; /* the figure that a CHART_PROCESS shows */
    Metric figure;  /* the title and unit of a chart of samples or a process */
    ChartSeries series;
} Chart;

typedef struct {
    uint32_t number;
    char *metric;
    ChartSeries series;
} CoreSeries;

typedef struct {
    Store *store;
    const char *const *patterns;
    bool wants_hottest;
    uint64_t metrics_seen; /* for store_first_new_metric() */
    uint64_t span_from_ns; /* where the store's history began at the last update */
    GArray *shown;         /* of Chart */
    GArray *cores;         /* of Core, by number */
    guint focus;
    bool chosen; /* the user chose that chart, so n and N look for spikes only in it */
} Charts;

/* `patterns` are globs over names, and are borrowed; NULL for the defaults. */
void charts_init(Charts *charts, Store *store, const char *const *patterns);
void charts_clear(Charts *charts);
/* Adds the charts of metrics that have appeared, and removes those that the store has forgotten. */
void charts_update(Charts *charts);

/* NULL past the last. The pointer lasts until charts are added or removed. */
Chart *charts_at(const Charts *charts, guint index);
/* The index of a metric's chart or of CORES_CHART, or -1. */
int charts_find(const Charts *charts, const char *name);
void charts_choose(Charts *charts, guint index);
/* These add a chart unless it is there, and choose it. */
void charts_show(Charts *charts, const char *name);
void charts_show_samples(Charts *charts, const Scope *scope, const char *title);
/*
 * Charts a column of the process table, for the scope's process or cgroup. A column that is no
 * number, such as the name, gives CPU.
 */
void charts_show_process(Charts *charts, const Scope *scope, ProcessKey key, const char *name);
void charts_remove(Charts *charts, guint index);

Summary charts_core_load(const Charts *charts, CoreSeries *core, TimeRange range);
/* The one with the highest mean load, or NULL where none has a reading. */
CoreSeries *charts_busiest_core(const Charts *charts, TimeRange range);
/*
 * Whether the focus is on the heat strip of many CPUs, which stands for the busiest one's samples.
 */
bool charts_lead_to_busiest(const Charts *charts);
/* The samples that explain the chart with the focus. */
Scope charts_scope(const Charts *charts, TimeRange window);

/* The column of the process table that best explains the chart, which may be NULL. */
ProcessKey chart_process_key(const Chart *chart);
/* What the chart shows. NULL for the heat strip. It lasts as long as the pointer to the chart. */
const Metric *chart_metric(const Chart *chart, const Store *store);
/* Not for the heat strip, which has a series for each CPU. */
SeriesSource chart_source(const Chart *chart, Store *store);

/* The table of export formats. */
#include "exporters.h"

static const Exporter exporters[] = {
    {"folded", "collapsed", ".folded", folded_write, EXPORT_STACKS},
    {"pprof", "proto", ".pb.gz", pprof_write, EXPORT_STACKS, .binary = true, .labelled = true,
     .split = pprof_split},
    {"perf-script", "perf", ".perf", perf_script_write, EXPORT_STACKS},
    {"svg", "flamegraph", ".svg", flamegraph_write, EXPORT_STACKS},
    {"openmetrics", "om", ".om", openmetrics_write, EXPORT_SERIES, .labelled = true},
    {"textfile", "prom", ".prom", textfile_write, EXPORT_LATEST, .labelled = true},
};

const Exporter *exporter_at(uint32_t index)
{
    return index < G_N_ELEMENTS(exporters) ? &exporters[index] : NULL;
}

#include "exporters.h"

static const Exporter exporters[] = {
    {"folded", "collapsed", ".folded", false, folded_write},
    {"pprof", "proto", ".pb.gz", true, pprof_write},
    {"perf-script", "perf", ".perf", false, perf_script_write},
    {"svg", "flamegraph", ".svg", false, flamegraph_write},
};

const Exporter *exporter_at(uint32_t index)
{
    return index < G_N_ELEMENTS(exporters) ? &exporters[index] : NULL;
}

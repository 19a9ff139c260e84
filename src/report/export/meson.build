core_sources += files(
  'export.c',
  'families.c',
  'flamegraph.c',
  'folded.c',
  'labels.c',
  'openmetrics.c',
  'perf_script.c',
  'pprof.c',
  'pprof_samples.c',
)

core_sources += files(
  'callgraph.c',
  'counters.c',
  'document.c',
  'export.c',
  'flamegraph.c',
  'folded.c',
  'header.c',
  'hotspots.c',
  'info.c',
  'json_stream.c',
  'perf_script.c',
  'pprof.c',
  'window.c',
)
core_deps += [
  dependency('jansson', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]

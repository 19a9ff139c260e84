core_sources += files(
  'annotation.c',
  'callgraph.c',
  'code_listing.c',
  'counters.c',
  'document.c',
  'dot.c',
  'export.c',
  'flamegraph.c',
  'folded.c',
  'header.c',
  'histogram.c',
  'hotspots.c',
  'info.c',
  'json_stream.c',
  'loops.c',
  'perf_script.c',
  'pprof.c',
  'window.c',
)
core_deps += [
  dependency('jansson', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]

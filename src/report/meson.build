core_sources += files(
  'annotation.c',
  'callgraph.c',
  'cell.c',
  'checks.c',
  'code_listing.c',
  'counters.c',
  'data.c',
  'diff.c',
  'document.c',
  'dot.c',
  'events.c',
  'header.c',
  'heap.c',
  'histogram.c',
  'hotspots.c',
  'info.c',
  'json_stream.c',
  'loops.c',
  'processes.c',
  'spikes.c',
  'stat.c',
  'window.c',
)
core_deps += [
  dependency('jansson', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]
subdir('export')

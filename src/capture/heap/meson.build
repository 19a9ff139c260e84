core_sources += files(
  'aggregator.c',
  'blocks.c',
  'freed_blocks.c',
  'heap.c',
  'process.c',
)

core_sources += files(
  'arguments.c',
  'cut.c',
  'heap_excerpt.c',
  'live_processes.c',
  'sample_excerpt.c',
  'save.c',
)

core_sources += files(
  'arguments.c',
  'cut.c',
  'heap_excerpt.c',
  'sample_excerpt.c',
  'save.c',
  'usage_excerpt.c',
)

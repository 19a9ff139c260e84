core_sources += files(
  'arguments.c',
  'heap_excerpt.c',
  'save.c',
  'usage_excerpt.c',
)

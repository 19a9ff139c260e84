core_sources += files(
  'heap_excerpt.c',
  'save.c',
  'usage_excerpt.c',
)

core_sources += files(
  'condition.c',
  'files.c',
  'triggers.c',
  'watch.c',
)

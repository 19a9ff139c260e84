core_sources += files(
  'leaders.c',
  'select.c',
)

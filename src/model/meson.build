core_sources += files(
  'code.c',
  'stack.c',
  'usage.c',
)

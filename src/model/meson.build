core_sources += files(
  'check.c',
  'code.c',
  'stack.c',
  'usage.c',
)

core_sources += files(
  'check.c',
  'code.c',
  'run.c',
  'secret_names.c',
  'secrets.c',
  'stack.c',
  'usage.c',
)

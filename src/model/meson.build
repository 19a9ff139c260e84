core_sources += files(
  'check.c',
  'code.c',
  'data.c',
  'heap.c',
  'profile.c',
  'run.c',
  'secret_names.c',
  'secrets.c',
  'stack.c',
  'usage.c',
)

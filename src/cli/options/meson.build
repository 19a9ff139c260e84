core_sources += files(
  'arguments.c',
  'clock_time.c',
  'config.c',
  'options.c',
  'sets.c',
  'times.c',
  'values.c',
)

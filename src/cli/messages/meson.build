core_sources += files(
  'log.c',
  'machine.c',
  'say.c',
)

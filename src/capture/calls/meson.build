core_sources += files(
  'call_reader.c',
  'calls.c',
  'counts.c',
  'targets.c',
)

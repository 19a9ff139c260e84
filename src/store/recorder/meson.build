core_sources += files(
  'recorder.c',
  'retention.c',
  'rotation.c',
)

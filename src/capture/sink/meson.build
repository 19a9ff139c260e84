core_sources += files(
  'hot_code.c',
  'namer.c',
  'sink.c',
)

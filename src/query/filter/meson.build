core_sources += files(
  'data_reader.c',
  'frame.c',
  'labels.c',
  'matcher.c',
  'names.c',
)

core_sources += files(
  'output_file.c',
  'overwrite.c',
)

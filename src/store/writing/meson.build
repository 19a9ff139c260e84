core_sources += files(
  'run_meta.c',
  'writer.c',
)

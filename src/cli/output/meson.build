core_sources += files(
  'destination.c',
  'export_files.c',
  'labels.c',
  'metrics.c',
  'printout.c',
)

core_sources += files(
  'batch.c',
  'data_access.c',
  'multiplex.c',
  'record.c',
)

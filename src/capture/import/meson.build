core_sources += files(
  'contents.c',
  'events.c',
  'import.c',
  'input.c',
  'losses.c',
  'omissions.c',
  'origin.c',
  'rates.c',
  'records.c',
  'sections.c',
  'tracepoints.c',
)

core_sources += files(
  'contents.c',
  'events.c',
  'import.c',
  'input.c',
  'losses.c',
  'origin.c',
  'rates.c',
  'records.c',
  'sections.c',
  'skipped.c',
  'tracepoints.c',
)

core_sources += files(
  'heap_entries.c',
  'range.c',
  'samples.c',
  'scan.c',
)

core_sources += files(
  'heap_balance.c',
  'heap_entries.c',
  'range.c',
  'samples.c',
)

core_sources += files(
  'collection.c',
  'headless.c',
  'output_tail.c',
  'screen.c',
  'signals.c',
  'standard_output.c',
)

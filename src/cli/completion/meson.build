core_sources += files(
  'candidates.c',
  'completion.c',
)

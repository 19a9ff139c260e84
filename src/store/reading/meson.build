core_sources += files(
  'open.c',
  'parser.c',
  'reader.c',
  'skim.c',
)

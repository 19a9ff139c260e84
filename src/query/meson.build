core_sources += files(
  'advice.c',
  'calltree.c',
  'frame.c',
  'grower.c',
  'hotspots.c',
  'matcher.c',
  'renamer.c',
  'samples.c',
  'tally.c',
)

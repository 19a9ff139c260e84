core_sources += files(
  'advice.c',
  'calltree.c',
  'explain.c',
  'frame.c',
  'grower.c',
  'hotspots.c',
  'matcher.c',
  'renamer.c',
  'samples.c',
  'tally.c',
)

core_sources += files(
  'folder.c',
  'follower.c',
  'lineup.c',
  'retention.c',
  'rotor.c',
  'splicer.c',
)

core_sources += files(
  'file_set.c',
  'folder.c',
  'follower.c',
  'merge.c',
  'retention.c',
  'rotation.c',
)

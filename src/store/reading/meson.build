core_sources += files(
  'file_set.c',
  'folder.c',
  'folder_merge.c',
  'follower.c',
  'parser.c',
  'reader.c',
  'skim.c',
)

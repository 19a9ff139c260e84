core_sources += files(
  'bulk.c',
  'bytes.c',
  'clock.c',
  'descriptors.c',
  'error.c',
  'idmap.c',
  'ini.c',
  'path.c',
  'privilege.c',
  'suggest.c',
  'text.c',
  'units.c',
)

core_sources += files(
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

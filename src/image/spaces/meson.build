core_sources += files(
  'cache.c',
  'locate.c',
  'regions.c',
  'remapped.c',
  'space.c',
  'spaces.c',
)

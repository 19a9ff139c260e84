core_sources += files(
  'bulk.c',
  'bytes.c',
  'clock.c',
  'cpu_list.c',
  'descriptors.c',
  'error.c',
  'idmap.c',
  'ini.c',
  'memory_limit.c',
  'path.c',
  'privilege.c',
  'suggest.c',
  'text.c',
  'units.c',
)
core_deps += dependency('inih', include_type: 'system')

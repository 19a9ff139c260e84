core_sources += files(
  'code_map.c',
  'jit_log.c',
  'jit_names.c',
)

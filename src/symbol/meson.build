core_sources += files(
  'answer.c',
  'code_map.c',
  'debug_info.c',
  'downloader.c',
  'elf_symbols.c',
  'file_names.c',
  'finder.c',
  'jit.c',
  'kernel.c',
  'plain_name.c',
  'plt_symbols.c',
  'range_index.c',
  'symbolizer.c',
  'table.c',
  'unit_index.c',
  'units.c',
  'vdso_symbols.c',
)
core_deps += [
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  dependency('liblzma', include_type: 'system'),
  dependency('dl'),
]

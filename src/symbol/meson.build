core_sources += files(
  'entries.c',
  'extract.c',
  'file_names.c',
  'kernel_names.c',
  'source.c',
  'symbolizer.c',
)
core_deps += [
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  dependency('liblzma', include_type: 'system'),
  dependency('dl'),
]
subdir('tables')
subdir('search')
subdir('dwarf')
subdir('jit')

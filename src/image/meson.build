core_sources += files(
  'elf_image.c',
  'image.c',
  'jit_image.c',
)
core_deps += [
  dependency('libelf', include_type: 'system'),
  dependency('libdw', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]
subdir('files')
subdir('tables')
subdir('spaces')

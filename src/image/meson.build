core_sources += files(
  'cache.c',
  'cfi_record.c',
  'code.c',
  'elf_file.c',
  'file.c',
  'frame_table.c',
  'go_table.c',
  'holder.c',
  'identity.c',
  'image.c',
  'jit.c',
  'layout.c',
  'locate.c',
  'proc_maps.c',
  'regions.c',
  'space.c',
  'spaces.c',
)
core_deps += [
  dependency('libelf', include_type: 'system'),
  dependency('libdw', include_type: 'system'),
]

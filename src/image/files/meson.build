core_sources += files(
  'elf_file.c',
  'file.c',
  'identity.c',
  'layout.c',
  'locator.c',
  'mount.c',
  'proc_maps.c',
  'section.c',
)

core_sources += files(
  'elf_symbols.c',
  'naming_builder.c',
  'plain_name.c',
  'plt_symbols.c',
  'suffixes.c',
  'symbol_suffixes.c',
  'symbol_table.c',
  'vdso_symbols.c',
)

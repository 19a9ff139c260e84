unit_tests += files(
  'test_jit_log.c',
  'test_kernel_names.c',
  'test_name_suffixes.c',
  'test_plain_name.c',
  'test_resymbolize.c',
  'test_symbol_indexes.c',
  'test_symbolizer.c',
)

# tests/cli/test_symbol_files.py compares what this prints with addr2line and objdump.
executable('name_addresses', 'name_addresses.c', dependencies: core)

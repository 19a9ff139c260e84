core_sources += files(
  'budget.c',
  'debug_info.c',
  'dwarf_suffixes.c',
  'parameters.c',
  'range_index.c',
  'sections.c',
  'split_units.c',
  'unit_index.c',
  'units.c',
)

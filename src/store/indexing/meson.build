core_sources += files(
  'index_writer.c',
  'rollup_dictionary.c',
  'rollup_merger.c',
  'rollup_writer.c',
)

core_sources += files(
  'index_writer.c',
  'notice_list.c',
  'output_file.c',
  'overwrite.c',
  'recorder.c',
  'rollup_dictionary.c',
  'rollup_merger.c',
  'rollup_writer.c',
  'writer.c',
)

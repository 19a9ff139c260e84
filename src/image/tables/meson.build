core_sources += files(
  'cfi_record.c',
  'code.c',
  'frame_table.c',
  'go_table.c',
)

core_sources += files(
  'notice_list.c',
  'writer.c',
)

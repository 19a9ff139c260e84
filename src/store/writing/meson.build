core_sources += files(
  'binder.c',
  'bundler.c',
  'notice_list.c',
  'outline.c',
  'output_file.c',
  'overwrite.c',
  'recorder.c',
  'summarizer.c',
  'writer.c',
)

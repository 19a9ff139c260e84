core_sources += files(
  'binder.c',
  'bundler.c',
  'notice_list.c',
  'outline.c',
  'recorder.c',
  'summarizer.c',
  'writer.c',
)

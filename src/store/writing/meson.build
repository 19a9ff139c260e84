core_sources += files(
  'binder.c',
  'bundler.c',
  'outline.c',
  'recorder.c',
  'summarizer.c',
  'writer.c',
)

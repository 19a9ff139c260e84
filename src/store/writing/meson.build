core_sources += files(
  'binder.c',
  'outline.c',
  'recorder.c',
  'summarizer.c',
  'writer.c',
)

core_sources += files(
  'dispatch.c',
  'drainer.c',
  'landmarks.c',
  'objects.c',
  'pipeline.c',
)

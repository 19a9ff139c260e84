core_sources += files(
  'dispatch.c',
  'drainer.c',
  'kernel_roles.c',
  'objects.c',
  'pipeline.c',
)

core_sources += files(
  'latency.c',
  'objects.c',
  'over_time.c',
  'spots.c',
  'strides.c',
  'survey.c',
  'walk.c',
  'wording.c',
)

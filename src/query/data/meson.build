core_sources += files(
  'latency.c',
  'over_time.c',
  'spots.c',
  'strides.c',
  'survey.c',
  'walk.c',
  'wording.c',
)

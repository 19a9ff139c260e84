core_sources += files(
  'data_scan.c',
  'latency.c',
  'over_time.c',
  'spots.c',
  'strides.c',
  'survey.c',
  'wording.c',
)

core_sources += files(
  'charts.c',
  'grouping.c',
  'output.c',
  'query_cache.c',
  'scope.c',
  'series.c',
  'timeline.c',
)

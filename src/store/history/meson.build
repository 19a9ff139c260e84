core_sources += files(
  'catalog.c',
  'code_cache.c',
  'metric_queries.c',
  'open.c',
  'pages.c',
  'rollup_reader.c',
  'run_spans.c',
  'scan.c',
  'segments.c',
  'series.c',
  'store.c',
)

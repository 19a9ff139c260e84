core_sources += files(
  'catalog.c',
  'code_cache.c',
  'open.c',
  'pages.c',
  'rollup_reader.c',
  'run_spans.c',
  'scan.c',
  'segments.c',
  'series.c',
  'store.c',
)

core_sources += files(
  'catalog.c',
  'pages.c',
  'scan.c',
  'segments.c',
  'series.c',
  'shelf.c',
  'stints.c',
  'store.c',
  'sum_feed.c',
)

core_sources += files(
  'debug_search.c',
  'downloader.c',
)

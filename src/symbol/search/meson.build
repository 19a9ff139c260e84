core_sources += files(
  'debug_finder.c',
  'downloader.c',
)

core_sources += files(
  'annotation.c',
  'arrows.c',
  'code_loader.c',
  'histogram.c',
  'hot_loops.c',
  'listing.c',
  'resymbolize.c',
  'sites.c',
  'sources.c',
  'steps.c',
)

core_sources += files(
  'diff.c',
  'diff_format.c',
  'diff_metrics.c',
  'notable.c',
  'spikes.c',
)

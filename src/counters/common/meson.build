core_sources += files(
  'counter.c',
  'job_pool.c',
  'procfile.c',
  'source.c',
)

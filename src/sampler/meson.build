core_sources += files(
  'checkup.c',
  'sampler.c',
)
core_deps += cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')
subdir('kernel')
subdir('events')
subdir('records')
subdir('rings')
subdir('counting')

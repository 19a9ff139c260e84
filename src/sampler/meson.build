core_sources += files(
  'access.c',
  'batch.c',
  'cgroup.c',
  'cpu_watch.c',
  'event.c',
  'generic.c',
  'layout.c',
  'libpfm.c',
  'plan.c',
  'pmu.c',
  'record.c',
  'ring.c',
  'sampler.c',
  'sysfs.c',
  'task_watch.c',
)
core_deps += cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

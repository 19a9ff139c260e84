core_sources += files(
  'access.c',
  'batch.c',
  'cgroup.c',
  'cpu_watch.c',
  'event.c',
  'generic.c',
  'governor.c',
  'layout.c',
  'libpfm.c',
  'plan.c',
  'pmu.c',
  'record.c',
  'ring.c',
  'sampler.c',
  'sieve.c',
  'sysfs.c',
  'task_watch.c',
  'tracer.c',
  'wakeups.c',
)
core_sources += files('catalog.c', 'cpu_counts.c', 'negotiate.c', 'task_counts.c', 'turns.c')
core_deps += cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

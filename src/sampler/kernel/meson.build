core_sources += files(
  'access.c',
  'bpf_filter.c',
  'cgroup.c',
  'cycles.c',
  'fallback.c',
  'rate_limit.c',
  'sysfs.c',
  'wakeups.c',
)

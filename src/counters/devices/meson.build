core_sources += files(
  'cgroup_walk.c',
  'hwmon.c',
  'interface.c',
)

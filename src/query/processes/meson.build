core_sources += files(
  'cgroup_unit.c',
  'processes.c',
  'titles.c',
)

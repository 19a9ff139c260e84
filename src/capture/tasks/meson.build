core_sources += files(
  'cgroup_names.c',
  'procfs.c',
  'registry.c',
  'tasks.c',
)

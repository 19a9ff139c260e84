core_sources += files(
  'cgroup_names.c',
  'drainer.c',
  'keeper.c',
  'landmarks.c',
  'namer.c',
  'objects.c',
  'pipeline.c',
  'procfs.c',
  'profiler.c',
  'tasks.c',
)
subdir('waits')

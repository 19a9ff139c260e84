core_sources += files(
  'cpu_counts.c',
  'task_counts.c',
  'uprobes.c',
)

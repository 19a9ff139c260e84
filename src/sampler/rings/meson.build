core_sources += files(
  'cpu_events.c',
  'drain_timer.c',
  'jitter.c',
  'overload.c',
  'plan.c',
  'ring.c',
  'ring_drain.c',
  'ring_sizes.c',
  'task_events.c',
  'tracer.c',
)

core_sources += files(
  'capture.c',
  'checkup.c',
  'command.c',
  'command_load.c',
  'meter.c',
  'perf/dispatch.c',
  'poller.c',
  'schedule.c',
  'sink.c',
  'tasks/registry.c',
)
subdir('calls')
subdir('heap')
subdir('import')
subdir('preload')
subdir('profiler')
subdir('sweeper')

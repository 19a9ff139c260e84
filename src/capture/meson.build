core_sources += files('capture.c', 'command.c', 'poller.c', 'schedule.c')
subdir('heap')
subdir('preload')
subdir('profiler')

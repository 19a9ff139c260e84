core_sources += files('capture.c', 'command.c', 'poller.c', 'schedule.c')
subdir('preload')
subdir('profiler')

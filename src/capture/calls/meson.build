core_sources += files('calls.c', 'contexts.c', 'counts.c', 'targets.c')

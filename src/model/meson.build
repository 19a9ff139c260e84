core_sources += files('stack.c')

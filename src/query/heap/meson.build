core_sources += files('balance.c', 'entries.c', 'summary.c')

core_sources += files(
  'catalog.c',
  'event.c',
  'generic.c',
  'libpfm.c',
  'memory_events.c',
  'pmu.c',
  'profiles.c',
)

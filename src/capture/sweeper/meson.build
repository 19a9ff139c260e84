core_sources += files(
  'births.c',
  'command_lines.c',
  'exits.c',
  'growth.c',
  'journal.c',
  'membership.c',
  'populace.c',
  'probe.c',
  'resident.c',
  'sweeper.c',
)

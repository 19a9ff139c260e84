core_sources += files(
  'births.c',
  'command_lines.c',
  'exits.c',
  'growth.c',
  'journal.c',
  'membership.c',
  'probe.c',
  'process_entry.c',
  'process_list.c',
  'scan.c',
)

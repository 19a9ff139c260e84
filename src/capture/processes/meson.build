core_sources += files(
  'command_lines.c',
  'exits.c',
  'footprint.c',
  'membership.c',
  'new_pids.c',
  'process_entry.c',
  'process_list.c',
  'process_stats.c',
  'scan.c',
  'usage_rows.c',
)

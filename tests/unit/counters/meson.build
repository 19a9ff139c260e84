unit_tests += files(
  'test_cgroups.c',
  'test_counter.c',
  'test_hwmon.c',
  'test_slow.c',
  'test_sources.c',
  'test_totals.c',
)
unit_support += files('machine.c')

unit_tests += files('test_counter.c', 'test_hwmon.c', 'test_sources.c')
unit_support += files('machine.c')
unit_tests += files('test_cgroups.c')

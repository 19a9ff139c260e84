unit_tests += files('test_query.c')
unit_tests += files('test_changes.c')
unit_tests += files('test_ratio.c')
unit_tests += files('test_processes.c')

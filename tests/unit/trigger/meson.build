unit_tests += files('test_condition.c')
unit_tests += files('test_watch.c')

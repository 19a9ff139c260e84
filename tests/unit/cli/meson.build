unit_tests += files('test_options.c')
unit_tests += files('test_log.c')

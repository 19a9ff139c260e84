unit_tests += files('test_options.c')

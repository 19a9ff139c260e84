unit_tests += files('test_header.c')

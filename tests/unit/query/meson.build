unit_tests += files('test_query.c')

unit_tests += files('test_secrets.c')

unit_tests += files('test_base.c', 'test_memory_limit.c')

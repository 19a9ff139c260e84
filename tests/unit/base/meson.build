unit_tests += files('test_base.c', 'test_ini_buffer.c', 'test_memory_limit.c')

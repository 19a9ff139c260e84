unit_tests += files('test_disasm.c', 'test_recorded_code.c')

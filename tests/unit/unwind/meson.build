unit_tests += files('test_single_step.c', 'test_unwind.c')
unit_support += files('tracee.c')

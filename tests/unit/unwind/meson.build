unit_tests += files('test_single_step.c')
unit_support += files('tracee.c')

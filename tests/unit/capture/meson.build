unit_tests += files('test_launch.c', 'test_schedule.c')
unit_tests += files('test_tasks.c')

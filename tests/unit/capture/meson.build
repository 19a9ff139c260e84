unit_tests += files('test_launch.c', 'test_schedule.c')
unit_tests += files('test_sink.c', 'test_tasks.c')
unit_tests += files('test_heap_aggregator.c')
unit_tests += files('test_dispatch.c', 'test_drainer.c', 'test_pipeline.c', 'test_waits.c')

unit_tests += files('test_event.c', 'test_record.c', 'test_rings.c')
unit_support += files('mock_folder.c')
unit_tests += files('test_count.c')
unit_tests += files('test_memory_events.c')

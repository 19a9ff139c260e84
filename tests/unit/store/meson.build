unit_tests += files('test_folder.c', 'test_index.c', 'test_recovery.c', 'test_store.c')
unit_support += files('script.c')
unit_tests += files('test_properties.c')
unit_tests += files('test_pipes.c')

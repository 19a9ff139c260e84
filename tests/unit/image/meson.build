unit_tests += files('test_image_files.c', 'test_spaces.c')
unit_support += files('scratch.c')

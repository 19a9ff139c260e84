unit_tests += files('test_ui_parts.c', 'test_ui_theme.c', 'test_ui_views.c')
unit_support += files('stage.c')
unit_tests += files('test_ui_changes.c')

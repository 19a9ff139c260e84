unit_tests += files(
  'test_ui_changes.c',
  'test_ui_looks.c',
  'test_ui_parts.c',
  'test_ui_scale.c',
  'test_ui_theme.c',
  'test_ui_views.c',
)
unit_support += files('stage.c')

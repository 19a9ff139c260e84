unit_tests += files(
  'test_churn.c',
  'test_folder.c',
  'test_index.c',
  'test_merged_rollups.c',
  'test_pipes.c',
  'test_properties.c',
  'test_recovery.c',
  'test_store.c',
  'test_store_limits.c',
  'test_watermark.c',
)
unit_support += files('indexed.c', 'script.c')

core_sources += files(
  'arm64.c',
  'cfi.c',
  'frame.c',
  'rule.c',
  'rule_cache.c',
  'unwind.c',
  'x86_32.c',
  'x86_64.c',
)

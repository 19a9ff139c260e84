core_sources += files('channel.c')
subdir('folder')
subdir('format')
subdir('history')
subdir('reading')
subdir('writing')
core_deps += [
  dependency('jansson', version: '>= 2.11', include_type: 'system'),
  dependency('libxxhash', version: '>= 0.8', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
]

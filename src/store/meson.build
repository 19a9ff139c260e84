core_sources += files('channel.c')
subdir('format')
subdir('history')
subdir('indexing')
subdir('output')
subdir('reading')
subdir('recorder')
subdir('writing')
core_deps += [
  dependency('jansson', version: '>= 2.11', include_type: 'system'),
  dependency('libxxhash', version: '>= 0.8', include_type: 'system'),
  dependency('libzstd', include_type: 'system'),
]

core_sources += files()
core_deps += [
  dependency('libelf', include_type: 'system'),
  dependency('libdw', include_type: 'system'),
]

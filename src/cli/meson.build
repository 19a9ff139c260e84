core_sources += files(
  'dispatch.c',
  'help.c',
)
subdir('commands')
subdir('options')
subdir('run')
subdir('messages')
subdir('output')
subdir('completion')

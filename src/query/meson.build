core_sources += files(
  'condition.c',
  'watch.c',
)

subdir('cut')
subdir('data')
subdir('filter')
subdir('scan')
subdir('profile')
subdir('code')
subdir('changes')
subdir('processes')
subdir('explain')

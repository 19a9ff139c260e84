core_sources += files(
  'charts.c',
  'chooser.c',
  'diff.c',
  'help.c',
  'notices.c',
  'output.c',
  'pager.c',
  'pane.c',
  'profiles.c',
  'spike_marks.c',
  'views.c',
  'window.c',
)

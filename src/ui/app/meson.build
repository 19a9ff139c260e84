core_sources += files(
  'alerts.c',
  'app.c',
  'bars.c',
  'prompt.c',
  'save_job.c',
)

core_sources += files(
  'account.c',
  'sites.c',
  'thread_poller.c',
  'thread_snapshot.c',
  'wait_buffer.c',
  'waits.c',
)

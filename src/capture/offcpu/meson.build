core_sources += files(
  'account.c',
  'ledger.c',
  'sites.c',
  'thread_poller.c',
  'thread_snapshot.c',
  'waits.c',
)

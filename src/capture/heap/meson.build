core_sources += files('blocks.c', 'heap.c', 'ledger.c', 'past.c', 'process.c')

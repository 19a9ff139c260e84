core_sources += files('account.c', 'ledger.c', 'prober.c', 'sighting.c', 'sites.c', 'waits.c')

/* Improves a recording's names from the binaries and debug files that this machine has now. */
#pragma once

#include "drilltop/store/channel.h"
#include "drilltop/store/store.h"
#include "drilltop/symbol/options.h"

typedef struct Resymbolizer Resymbolizer;

/* Starts a thread that works on a snapshot of the store. Files must match by build id. */
Resymbolizer *resymbolizer_start(const Store *store, TimeRange range, const SymbolOptions *options);
/* Delivers chunks for store_add_chunk(), and is closed when the work is done. */
Channel *resymbolizer_channel(const Resymbolizer *resymbolizer);
/* Abandons what is left. */
void resymbolizer_free(Resymbolizer *resymbolizer);

/*
 * Does the same work in the calling thread, for commands that print once. `notices`, unless NULL,
 * gains a line to free for each limit that was reached.
 */
void resymbolizer_apply(Store *store, TimeRange range, const SymbolOptions *options,
                        GPtrArray *notices);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resymbolizer, resymbolizer_free)

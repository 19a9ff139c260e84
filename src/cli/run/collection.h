/*
 * A run that collects. A Collection starts a capture, and hands each chunk that it produces to up
 * to three consumers: the recorder, the screen and the triggers. The main thread then runs the
 * screen (screen.h) or waits without one (headless.c), until the time is up, the command exits or a
 * signal arrives (signals.h).
 */
#pragma once

#include "../options/options.h"
#include "drilltop/capture/capture.h"
#include "drilltop/trigger/triggers.h"

typedef struct {
    Capture *capture;
    Recorder *recorder; /* NULL unless recording */
    Channel *feed;      /* NULL unless there is a screen */
    Triggers *triggers; /* NULL unless there are some */
    int signal_fd;

    GMutex lock;
    GPtrArray *early; /* chunks that came before the recorder was open; then NULL */
    uint64_t samples;
    Losses losses;
    TimeRange span;
} Collection;

/* If it fails, no file was made or replaced, and no command runs. */
Collection *collection_start(const Options *options, bool with_screen, GError **error);
/* Prints the messages that the triggers have queued. */
void collection_say_trigger_messages(const Collection *collection);
/* Ends the capture, closes the recording and sums it up in a line. False if a write failed. */
bool collection_stop(Collection *collection, const Options *options, GError **error);
void collection_free(Collection *collection);

/* Collects until the run is over, and returns the exit status. */
int headless_run(Collection *collection, const Options *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collection, collection_free)

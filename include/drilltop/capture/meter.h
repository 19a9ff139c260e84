/* For `drilltop stat`: runs a command, and counts its time and events, with its children's. */
#pragma once

#include "drilltop/model/event.h"

typedef struct Meter Meter;

/*
 * Prepares the command, which has yet to run. `events` are SPECs or lists of them, or NULL for the
 * usual ones. Call it before any other thread exists.
 */
Meter *meter_new(const char *const *command, const char *const *events, GError **error);
bool meter_start(Meter *meter, GError **error);
/* Becomes readable when the command has ended. */
int meter_done_fd(const Meter *meter);
void meter_signal(const Meter *meter, int signal_number);
/* Waits for the command. The result borrows from the meter. */
CommandUsage meter_finish(Meter *meter);
void meter_free(Meter *meter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

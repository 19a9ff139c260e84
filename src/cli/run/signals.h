/* Signals are read from a signalfd. They are blocked rather than ignored: a launched command gets
 * an empty signal mask, but would inherit an ignored signal. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Call it before any thread starts. Readable once a signal asks drilltop to end; -1 on failure. */
int signals_open(bool with_screen, GError **error);

typedef struct {
    int number;
    bool from_keyboard; /* so every process in the foreground has had it */
} Signal;

/* False when none is waiting. */
bool signals_take(int fd, Signal *signal);

/* What the live run and the replay share in showing the screen. */
#pragma once

#include "../options/options.h"

/* Fails unless standard output is a terminal. The message suggests `instead`. */
bool screen_check(const char *instead, GError **error);
/* Completes `ui` with the theme and the charts of the options, and runs it. */
bool screen_run(const Options *options, UiOptions ui, GError **error);

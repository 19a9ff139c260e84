/* What the live run and the replay share in showing the screen. */
#pragma once

#include "../options/options.h"

/* Fails, naming `instead` as the cure, where standard output is no terminal. */
bool screen_check(const char *instead, GError **error);
/* Completes `ui` with the theme and the charts of the options, and runs it. */
bool screen_run(const Options *options, UiOptions ui, GError **error);

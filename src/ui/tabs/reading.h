/* How the tabs that need binaries and source files wait for them without holding up the screen. */
#pragma once

#include "../app.h"

/* Waits no longer than a key may take. True if all is read, so that asking again gives more. */
bool reading_finishes_soon(App *app);
/* For each frame while an answer is pending. Returns true once it is time to ask again. */
bool reading_is_over(App *app);
/* Says what is being read, at the bottom of `area`, and cuts that off. */
void reading_draw_progress(App *app, Rect *area);

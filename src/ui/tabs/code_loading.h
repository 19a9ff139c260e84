/* How the tabs that need binaries and source files wait for them without holding up the screen. */
#pragma once

#include "../app/app.h"

/* Waits no longer than a key may take. True if all is read, so that asking again gives more. */
bool code_loading_finishes_soon(App *app);
/* For each frame while an answer is pending. Returns true once it is time to ask again. */
bool code_loading_is_over(App *app);
/* Says what is being read, at the bottom of `area`, and cuts that off. */
void code_loading_draw_progress(App *app, Rect *area);

/* How the tabs that need binaries and source files wait for them without holding up the screen. */
#pragma once

#include "../app/app.h"

/* Waits for a few milliseconds. True if all is loaded by then, so that a query can be repeated. */
bool code_loading_finishes_soon(App *app);
/* For each frame while an answer is pending. Returns true once it is time to ask again. */
bool code_loading_is_over(App *app);
/* Says what is being read, at the bottom of `area`, and cuts that off. */
void code_loading_draw_progress(App *app, Rect *area);

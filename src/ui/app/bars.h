/* The top and bottom lines, which every view has. */
#pragma once

#include "app.h"

void bars_draw_header(App *app, Rect line);
void bars_draw_footer(App *app, Rect line);

/* The time axis under the charts, with the cursor and the selection. */
#pragma once

#include "../state/timeline.h"
#include "../terminal/canvas.h"

/* `plots` is the area of all the plots, whose last row the axis takes. */
void axis_draw(Canvas *canvas, Rect plots, const Timeline *timeline);

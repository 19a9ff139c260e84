/* Draws one chart: its title and value in the gutter, its scale, and its plot. */
#pragma once

#include "../state/charts.h"
#include "../terminal/canvas.h"

/* `area` is the gutter and then `timeline->width` columns. */
void chart_draw(Canvas *canvas, Rect area, Store *store, const Timeline *timeline, Charts *charts,
                guint index);

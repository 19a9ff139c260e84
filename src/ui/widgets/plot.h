/* Draws a series as a filled chart: braille, or characters of rising height in ASCII. */
#pragma once

#include "../terminal/canvas.h"
#include "drilltop/model/metric.h"

typedef struct {
    double low;
    double high;
} PlotScale;

/* Round bounds that hold the values and the metric's limits, and that reach at least `min_high`. */
PlotScale plot_scale(const double *values, size_t count, const Metric *metric, double min_high);
/* Two values to a column. Zero still shows as a line, so that only a gap is blank. */
void plot_draw(Canvas *canvas, Rect area, const double *values, PlotScale scale, Role role);
/* Writes in the top row, at the first place where that hides nothing. */
void plot_note(Canvas *canvas, Rect area, Role role, const char *text);
/* Dashed lines at the metric's limits, where the chart leaves room. */
void plot_draw_limits(Canvas *canvas, Rect area, const Metric *metric, PlotScale scale);
/* One cell of a heat strip. */
void plot_draw_heat(Canvas *canvas, int x, int y, double percent);
/* The colour of a bar that fills this share, from 0 to 1. */
Role plot_heat_role(double share);
/* Cuts `width` columns off the line, and fills `part` in `whole` of them. */
void plot_draw_bar(Canvas *canvas, Rect *line, int width, uint64_t part, uint64_t whole);

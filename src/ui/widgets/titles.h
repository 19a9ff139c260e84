/* Rows of titles of which one is chosen. Both set `places`, one for each title, for the mouse. */
#pragma once

#include "../terminal/canvas.h"
#include "../terminal/input.h"

/* Tabs on a rule. A NULL title is left out. It cuts what it used off `line`. */
void titles_draw_tabs(Canvas *canvas, Rect *line, const char *const *titles, size_t count,
                      size_t chosen, Rect *places);
/* The ways in which one tab can show its subject, the chosen one in brackets. */
void titles_draw_modes(Canvas *canvas, Rect line, const char *const *titles, size_t count,
                       size_t chosen, Rect *places);
/* The title that the mouse has clicked, or `count`. */
size_t titles_clicked(const Rect *places, size_t count, const Mouse *mouse);

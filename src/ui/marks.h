/* The spikes of the charts that are shown: marked on the time axis, and stepped through. */
#pragma once

#include "canvas.h"
#include "charts.h"

/* All zeros is none yet. */
typedef struct {
    GArray *ranges; /* of TimeRange */
    TimeRange searched;
    guint charts_key;
    uint64_t revision;
    uint64_t again_ns; /* new data is not searched before this */
} Marks;

/* `axis` is the line under the plots. */
void marks_draw(Marks *marks, Canvas *canvas, Rect axis, const Timeline *timeline,
                const Charts *charts, uint64_t now_ns);
void marks_clear(Marks *marks);

/*
 * Selects the next or the previous incident, and its chart. False where there is none, or where
 * the search was interrupted.
 */
bool marks_step(Timeline *timeline, Charts *charts, bool forward);

/* The spikes of the charts that are shown: marked on the time axis, and stepped through. */
#pragma once

#include "../state/charts.h"
#include "../terminal/canvas.h"

/* All zeros is none yet. */
typedef struct {
    GArray *ranges; /* of TimeRange */
    TimeRange searched;
    guint charts_key;
    uint64_t revision;
    uint64_t refresh_ns; /* new data is not searched before this */
} SpikeMarks;

/* `axis` is the line under the plots. */
void marks_draw(SpikeMarks *marks, Canvas *canvas, Rect axis, const Timeline *timeline,
                const Charts *charts, uint64_t now_ns);
void marks_clear(SpikeMarks *marks);

typedef enum {
    STEP_FOUND,
    STEP_NONE,          /* or the search was interrupted */
    STEP_NONE_IN_CHART, /* that the user chose; the next step searches them all */
} SpikeStep;

/* Selects the next or the previous spike of the chosen chart, or else incident of any. */
SpikeStep marks_step(Timeline *timeline, Charts *charts, bool forward);

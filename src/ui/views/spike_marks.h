/* The spikes of the charts that are shown: marked on the time axis, and stepped through. */
#pragma once

#include "../state/charts.h"
#include "../terminal/canvas.h"

/* The spikes that were found around the visible time. Starts zeroed. */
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
    STEP_NONE_IN_CHART, /* none in the chosen chart; the next step searches them all */
} SpikeStep;

/*
 * Selects the next or previous spike of the chart that the user chose. Without one, it steps
 * through incidents, which are spikes of any charts at about the same time.
 */
SpikeStep marks_step(Timeline *timeline, Charts *charts, bool forward);

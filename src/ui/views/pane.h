/* The pane under the charts, which shows what ran at the cursor. */
#pragma once

#include "../app.h"
#include "drilltop/query/hotspots.h"

/* All zeros is an empty one. */
typedef struct {
    Sums sums;
    GArray *rows[GROUP_COUNT]; /* each made when it is first shown */
} Pane;

void pane_draw(Pane *pane, App *app, const Scope *scope, Rect area);
void pane_clear(Pane *pane);

/* The pane under the charts, which shows what ran at the cursor. */
#pragma once

#include "../app/app.h"
#include "../widgets/process_table.h"
#include "drilltop/query/hotspots.h"

typedef enum {
    PANE_FUNCTIONS,
    PANE_PROCESSES,
    PANE_CGROUPS,
    PANE_KIND_COUNT,
} PaneKind;

/* Starts zeroed. */
typedef struct {
    PaneKind chosen;
    CachedTally cached;
    CachedProcesses processes;
    GArray *rows[GROUP_COUNT]; /* each made when it is first shown */
} Pane;

/* Where nothing is sampled, processes stand in for functions. */
PaneKind pane_kind(const Pane *pane, const Store *store);
void pane_draw(Pane *pane, App *app, const Scope *scope, Rect area);
void pane_clear(Pane *pane);

/* The table of processes or cgroups, for the lower pane and the tab. */
#pragma once

#include "../scope.h"
#include "drilltop/query/processes.h"
#include "list.h"

/* A table that is kept until it is out of date. All zeros is none yet. */
typedef struct {
    ProcessTable *table;
    ProcessKey key;
    TimeRange window;
    Filter filter;
    uint64_t usage_end_ns; /* of the store, when it was made */
    uint64_t again_ns;     /* new data does not make it again before this */
} ProcessSums;

/* The filter's strings must be interned. Returns whether the table or its order is a new one. */
bool process_sums_update(ProcessSums *sums, Store *store, TimeRange window, const Filter *filter,
                         bool by_cgroup, ProcessKey key, uint64_t now_ns);
void process_sums_clear(ProcessSums *sums);

/* "nginx 4121", or a cgroup's unit or path. For the caller to free. */
char *process_row_name(const ProcessTable *table, const ProcessRow *row);
/* "212 processes, 31 of them exited" */
void process_table_draw_count(Canvas *canvas, Rect *line, const ProcessTable *table);
void process_table_draw(Canvas *canvas, Rect area, const ProcessSums *sums, List *list);

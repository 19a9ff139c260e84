/* The table of processes or cgroups, for the lower pane and the tab. */
#pragma once

#include "../state/query_cache.h"
#include "list.h"

/* "nginx 4121", or a cgroup's unit or path. For the caller to free. */
char *process_row_name(const ProcessTable *table, const ProcessRow *row);
/* `rows` are the table's, or some of them. "212 processes (31 exited)" */
void process_table_draw_count(Canvas *canvas, Rect *line, const ProcessTable *table,
                              const GArray *rows);
void process_table_draw(Canvas *canvas, Rect area, const CachedProcesses *cached,
                        const GArray *rows, RowList *list);

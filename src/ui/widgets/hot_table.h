/* Hotspots as a table, which drops columns as the screen narrows. */
#pragma once

#include "../state/grouping.h"
#include "drilltop/query/side_columns.h"
#include "list.h"

typedef enum {
    SORT_SELF,
    SORT_TOTAL,
    SORT_NAME,
    SORT_COUNT,
} SortBy;

typedef struct {
    const GArray *rows; /* of Hotspot */
    Grouping grouping;
    SortBy sort;
    const Tally *tally; /* that the shares are of */
    Unit unit;
    const SideColumns *side_columns; /* or NULL */
} HotTable;

/* The first line of `area` is the heading. */
void hot_table_draw(Canvas *canvas, Rect area, const HotTable *table, RowList *list);
/* "grow_table", "ingest 4121", "CPU 3". For the caller to free. */
char *hot_table_row_name(const Hotspot *row, Grouping grouping);

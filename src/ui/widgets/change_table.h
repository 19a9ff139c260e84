/* The rows of a diff. Changes that may be noise are faint. The first line of `area` is the heading.
 */
#pragma once

#include "../state/grouping.h"
#include "drilltop/query/diff.h"
#include "list.h"

/* `changes` is a GArray of Change, largest first. */
void change_table_draw(Canvas *canvas, Rect area, const GArray *changes, Grouping grouping,
                       Unit unit, RowList *list);
/* `changes` is a GArray of MetricChange. */
void change_table_draw_metrics(Canvas *canvas, Rect area, const GArray *changes, RowList *list);

/* Rises are in the colour of danger, and falls in that of good. */
Role change_role(double before, double after, Verdict verdict);

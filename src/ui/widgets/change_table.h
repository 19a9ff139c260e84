/* The rows of a diff, under a heading. Changes that may be noise are faint. */
#pragma once

#include "../state/grouping.h"
#include "drilltop/query/diff.h"
#include "list.h"

/* `changes` is a GArray of Change, largest first. */
void change_table_draw(Canvas *canvas, Rect area, const GArray *changes, Grouping grouping,
                       const Profile *profile, RowList *list);
/* `changes` is a GArray of MetricChange. */
void change_table_draw_metrics(Canvas *canvas, Rect area, const GArray *changes, RowList *list);

/* A real rise is in the danger colour, a real fall in the good one, and the rest is faint. */
Role change_role(double before, double after, Verdict verdict);

/* Draws a survey of data addresses, in whichever view it was made for. */
#pragma once

#include "drilltop/query/data.h"
#include "list.h"

/* A row of the latency view: a bucket, or where that is 0, a cache level. */
typedef struct {
    uint32_t bucket;
    CacheLevel level;
} LatencyRow;

/* How finely the views over time have to be cut to fill `area`. */
DataGrid data_views_grid(Rect area);
/* False past the last. */
bool data_views_latency_row(const DataSurvey *survey, guint index, LatencyRow *row);
/* It lays out the list. */
void data_views_draw(Canvas *canvas, Rect area, const DataSurvey *survey, const Store *store,
                     RowList *list);

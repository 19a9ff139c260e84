/*
 * The time axis that all charts share: zoom, scroll, cursor, selection and playback. Time is cut
 * into cells, one to a column and two dots each. They are counted from the start of the run, so
 * that scrolling never moves a value from one dot to another.
 */
#pragma once

#include "../terminal/keymap.h"
#include "drilltop/store/store.h"

#define DOTS_PER_CELL 2

typedef struct {
    const Store *store;
    bool growing; /* more data may come at the end */
    /* No cursor: the view keeps to the newest data, or shows all of a finished recording. */
    bool following;
    bool zoomed; /* the user has chosen the zoom */
    uint64_t cell_ns;
    int width;
    int64_t first_cell;
    uint64_t cursor_ns;
    TimeRange selection;
    TimeRange anchor; /* where a selection that is being made began; else empty */
    bool playing;
    int speed_log2;
    uint64_t played_ns; /* when playback last moved the cursor */
} Timeline;

/* Both ends are included. */
typedef struct {
    int64_t first;
    int64_t last;
} CellRange;

void timeline_init(Timeline *timeline, const Store *store, bool growing, TimeRange selection);
/* Brings the view up to date with the store and the screen's width. */
void timeline_layout(Timeline *timeline, int width);
/* False for a request that is not about time, or has nothing to do. */
bool timeline_request(Timeline *timeline, Request request);
/* Moves the cursor of a playing replay. Returns when to call again, or UINT64_MAX. */
uint64_t timeline_play(Timeline *timeline, uint64_t now_ns);

void timeline_point(Timeline *timeline, int column);
/* These start a selection at the cursor, and end it there. */
void timeline_begin_selection(Timeline *timeline);
void timeline_end_selection(Timeline *timeline);
/* Selects the range, with the cursor inside it. */
void timeline_select(Timeline *timeline, TimeRange range);
/* Zooms one step and keeps the column's time in its place. */
void timeline_zoom_at(Timeline *timeline, int column, bool in);

/* Where a dot begins. */
uint64_t timeline_edge_ns(const Timeline *timeline, int64_t dot);
/* The column that holds the time. It may lie off the screen. */
int64_t timeline_column(const Timeline *timeline, uint64_t time_ns);
/* The first and last columns of a range that is not empty. */
CellRange timeline_columns(const Timeline *timeline, TimeRange range);
/* The time range that the lower pane shows and Enter opens. */
TimeRange timeline_window(const Timeline *timeline);
/* The time range whose values are printed beside the charts. */
TimeRange timeline_readout(const Timeline *timeline);
/* The shortest round length of time, such as 5 s or 10 min, that is at least `length_ns`. */
uint64_t timeline_round_ns(uint64_t length_ns);

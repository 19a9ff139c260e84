#include "timeline.h"

#include <math.h>

/* Samples arrive later than counters, so the newest cell alone would show next to none. */
#define LIVE_WINDOW_NS (2 * NS_PER_S)
#define PLAY_FRAME_NS (50 * NS_PER_MS)
#define MIN_SPEED_LOG2 (-3)
#define MAX_SPEED_LOG2 10

#define MINUTE_MS UINT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

static const uint64_t steps_ms[] = {
    1,
    2,
    5,
    10,
    20,
    50,
    100,
    250,
    500,
    1000,
    2000,
    5000,
    10000,
    15000,
    30000,
    MINUTE_MS,
    2 * MINUTE_MS,
    5 * MINUTE_MS,
    10 * MINUTE_MS,
    15 * MINUTE_MS,
    30 * MINUTE_MS,
    HOUR_MS,
    2 * HOUR_MS,
    6 * HOUR_MS,
    12 * HOUR_MS,
    DAY_MS,
    7 * DAY_MS,
};

uint64_t timeline_round_ns(uint64_t length_ns)
{
    size_t step = 0;
    while (step + 1 < G_N_ELEMENTS(steps_ms) && steps_ms[step] * NS_PER_MS < length_ns)
        step++;
    return steps_ms[step] * NS_PER_MS;
}

static uint64_t step_below_ns(uint64_t length_ns)
{
    size_t step = G_N_ELEMENTS(steps_ms) - 1;
    while (step > 0 && steps_ms[step] * NS_PER_MS >= length_ns)
        step--;
    return steps_ms[step] * NS_PER_MS;
}

static bool is_empty(TimeRange range)
{
    return range_length_ns(range) == 0;
}

static int64_t cell_at(const Timeline *timeline, uint64_t time_ns)
{
    const uint64_t start_ns = store_run(timeline->store)->start_ns;
    return time_ns < start_ns ? 0 : (int64_t)((time_ns - start_ns) / timeline->cell_ns);
}

/* How late a poll may be and still count as on time. */
static uint64_t slack_ns(const Timeline *timeline)
{
    return MIN(timeline->cell_ns / DOTS_PER_CELL, store_run(timeline->store)->interval_ns) / 4;
}

static uint64_t grid_ns(const Timeline *timeline, int64_t dot)
{
    return store_run(timeline->store)->start_ns +
           (uint64_t)MAX(dot, 0) * (timeline->cell_ns / DOTS_PER_CELL);
}

/*
 * Polls are always a little late. The edge moves to the poll's time, or else each reading would
 * spill into two dots.
 */
uint64_t timeline_edge_ns(const Timeline *timeline, int64_t dot)
{
    const uint64_t edge_ns = grid_ns(timeline, dot);
    const uint64_t slack = slack_ns(timeline);
    const size_t index = store_interval_at(timeline->store, edge_ns - MIN(slack, edge_ns));
    if (index == store_interval_count(timeline->store))
        return edge_ns;
    const uint64_t poll_ns = store_interval(timeline->store, index).to_ns;
    return poll_ns <= edge_ns + slack ? poll_ns : edge_ns;
}

static CellRange cells_of(const Timeline *timeline, TimeRange range)
{
    const uint64_t slack = MIN(slack_ns(timeline), range_length_ns(range) / 2);
    const int64_t first = cell_at(timeline, range.from_ns + slack);
    const int64_t last = is_empty(range) ? first : cell_at(timeline, range.to_ns - slack - 1);
    return (CellRange){first, MAX(first, last)};
}

CellRange timeline_columns(const Timeline *timeline, TimeRange range)
{
    const CellRange cells = cells_of(timeline, range);
    return (CellRange){cells.first - timeline->first_cell, cells.last - timeline->first_cell};
}

int64_t timeline_column(const Timeline *timeline, uint64_t time_ns)
{
    return cell_at(timeline, time_ns) - timeline->first_cell;
}

static TimeRange cursor_range(const Timeline *timeline)
{
    const int64_t dot = cell_at(timeline, timeline->cursor_ns) * DOTS_PER_CELL;
    const TimeRange cell = {timeline_edge_ns(timeline, dot),
                            timeline_edge_ns(timeline, dot + DOTS_PER_CELL)};
    return range_intersect(cell, store_span(timeline->store));
}

static void set_cursor_cell(Timeline *timeline, int64_t cell)
{
    const CellRange data = cells_of(timeline, store_span(timeline->store));
    timeline->cursor_ns = grid_ns(timeline, CLAMP(cell, data.first, data.last) * DOTS_PER_CELL + 1);
}

/*
 * A cell length that fits the range. Its steps are finer than the zoom's, so it fills most of the
 * width.
 */
static uint64_t fitting_cell_ns(const Timeline *timeline, TimeRange range)
{
    static const uint64_t hundredths[] = {100, 125, 150, 200, 250, 300, 400, 500, 600, 800};
    const uint64_t needed_ns = range_length_ns(range) / (uint64_t)MAX(timeline->width - 2, 1);
    for (uint64_t unit_ns = NS_PER_MS / 100; unit_ns < 1000 * NS_PER_S; unit_ns *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(hundredths); i++)
            if (hundredths[i] * unit_ns >= needed_ns)
                return hundredths[i] * unit_ns;
    return needed_ns;
}

static uint64_t live_cell_ns(const Timeline *timeline)
{
    return timeline_round_ns(store_run(timeline->store)->interval_ns * DOTS_PER_CELL);
}

/* Restores the invariants after any change: the cursor is on the data, and is in view. */
static void settle(Timeline *timeline)
{
    const TimeRange span = store_span(timeline->store);
    if (!timeline->zoomed)
        timeline->cell_ns =
            timeline->growing ? live_cell_ns(timeline) : fitting_cell_ns(timeline, span);
    const CellRange data = cells_of(timeline, span);
    int64_t cursor = cell_at(timeline, timeline->cursor_ns);
    if (timeline->following || cursor < data.first || cursor > data.last) {
        cursor = timeline->following || cursor > data.last ? data.last : data.first;
        set_cursor_cell(timeline, cursor);
    }
    if (!is_empty(timeline->anchor))
        timeline->selection = range_union(timeline->anchor, cursor_range(timeline));

    /* Data that grows starts at the right edge, so a paused view may be blank at its left. */
    const int64_t newest_at_right = data.last - timeline->width + 1;
    if (timeline->growing && timeline->following)
        timeline->first_cell = newest_at_right;
    else if (!timeline->growing && newest_at_right <= data.first)
        timeline->first_cell = data.first;
    else
        timeline->first_cell = CLAMP(
            timeline->first_cell, timeline->growing ? data.first - timeline->width + 1 : data.first,
            MAX(data.first, newest_at_right));
    timeline->first_cell = CLAMP(timeline->first_cell, cursor - timeline->width + 1, cursor);
}

void timeline_init(Timeline *timeline, const Store *store, bool growing, TimeRange selection)
{
    *timeline = (Timeline){
        .store = store,
        .growing = growing,
        .following = is_empty(selection),
        .width = 1,
        .cursor_ns = selection.from_ns + range_length_ns(selection) / 2,
        .selection = selection,
    };
}

void timeline_layout(Timeline *timeline, int width)
{
    /* A resize keeps the right edge in its place. */
    timeline->first_cell += timeline->width - MAX(width, 1);
    timeline->width = MAX(width, 1);
    settle(timeline);
}

static void move_to(Timeline *timeline, int64_t cell)
{
    timeline->following = false;
    set_cursor_cell(timeline, cell);
    settle(timeline);
}

static void move_by(Timeline *timeline, int64_t cells)
{
    const bool from_start = timeline->following && !timeline->growing && cells > 0;
    if (!(timeline->following && timeline->growing && cells > 0))
        move_to(timeline, from_start ? 0 : cell_at(timeline, timeline->cursor_ns) + cells);
}

void timeline_point(Timeline *timeline, int column)
{
    timeline->playing = false;
    move_to(timeline, timeline->first_cell + column);
}

static void zoom_around(Timeline *timeline, uint64_t cell_ns, uint64_t time_ns, int64_t column)
{
    timeline->zoomed = true;
    timeline->cell_ns = cell_ns;
    timeline->first_cell = cell_at(timeline, time_ns) - column;
    settle(timeline);
}

static void zoom(Timeline *timeline, bool in)
{
    const uint64_t widest_ns = timeline_round_ns(
        MAX(fitting_cell_ns(timeline, store_span(timeline->store)), live_cell_ns(timeline)));
    const uint64_t cell_ns = in ? step_below_ns(timeline->cell_ns)
                                : MIN(timeline_round_ns(timeline->cell_ns + 1), widest_ns);
    zoom_around(timeline, cell_ns, timeline->cursor_ns,
                timeline_column(timeline, timeline->cursor_ns));
}

void timeline_zoom_at(Timeline *timeline, int column, bool in)
{
    if (in && timeline_column(timeline, timeline->cursor_ns) != column)
        timeline_point(timeline, column);
    zoom(timeline, in);
}

static void zoom_to_fit(Timeline *timeline)
{
    TimeRange range = timeline->selection;
    if (is_empty(range) || fitting_cell_ns(timeline, range) == timeline->cell_ns)
        range = store_span(timeline->store);
    const uint64_t middle_ns = range.from_ns + range_length_ns(range) / 2;
    if (timeline->cursor_ns < range.from_ns || timeline->cursor_ns >= range.to_ns)
        timeline->cursor_ns = middle_ns;
    zoom_around(timeline, fitting_cell_ns(timeline, range), middle_ns, timeline->width / 2);
}

void timeline_begin_selection(Timeline *timeline)
{
    if (timeline->following && !timeline->growing)
        move_to(timeline, 0);
    timeline->anchor = timeline->selection = cursor_range(timeline);
}

void timeline_end_selection(Timeline *timeline)
{
    timeline->anchor = (TimeRange){0};
    timeline->following = false;
    timeline->playing = false;
}

void timeline_select(Timeline *timeline, TimeRange range)
{
    timeline_end_selection(timeline);
    timeline->selection = range;
    timeline->cursor_ns = range.from_ns + range_length_ns(range) / 2;
    const int64_t column = timeline_column(timeline, timeline->cursor_ns);
    if (column < 0 || column >= timeline->width)
        timeline->first_cell += column - timeline->width / 2;
    settle(timeline);
}

static void follow(Timeline *timeline)
{
    timeline->following = true;
    timeline->playing = false;
    if (is_empty(timeline->anchor))
        timeline->selection = (TimeRange){0};
}

static bool at_end(const Timeline *timeline)
{
    return cursor_range(timeline).to_ns + slack_ns(timeline) >= store_span(timeline->store).to_ns;
}

static void toggle_play(Timeline *timeline)
{
    if (timeline->growing && timeline->following) {
        timeline->following = false;
    } else if (timeline->growing) {
        follow(timeline);
    } else {
        if (!timeline->playing && at_end(timeline))
            move_to(timeline, 0);
        timeline->playing = !timeline->playing;
        timeline->played_ns = 0;
    }
}

static bool go_back(Timeline *timeline)
{
    if (is_empty(timeline->selection)) {
        const bool had_cursor = !timeline->following;
        follow(timeline);
        return had_cursor;
    }
    timeline->selection = timeline->anchor = (TimeRange){0};
    return true;
}

static bool apply(Timeline *timeline, Request request)
{
    const int page = MAX(timeline->width / 2, 1);
    switch (request) {
    case REQUEST_LEFT:
    case REQUEST_RIGHT:
        move_by(timeline, request == REQUEST_LEFT ? -1 : 1);
        return true;
    case REQUEST_PAGE_UP:
    case REQUEST_PAGE_DOWN:
        move_by(timeline, request == REQUEST_PAGE_UP ? -page : page);
        return true;
    case REQUEST_HOME:
        move_to(timeline, 0);
        return true;
    case REQUEST_END:
        if (timeline->growing)
            follow(timeline);
        else
            move_to(timeline, INT64_MAX);
        return true;
    case REQUEST_SELECT:
        if (is_empty(timeline->anchor))
            timeline_begin_selection(timeline);
        else
            timeline_end_selection(timeline);
        return true;
    case REQUEST_SELECT_ALL:
        timeline_end_selection(timeline);
        timeline->selection = store_span(timeline->store);
        return true;
    case REQUEST_ZOOM_IN:
    case REQUEST_ZOOM_OUT:
        zoom(timeline, request == REQUEST_ZOOM_IN);
        return true;
    case REQUEST_ZOOM_FIT:
        zoom_to_fit(timeline);
        return true;
    case REQUEST_PLAY:
        toggle_play(timeline);
        return true;
    case REQUEST_SLOWER:
    case REQUEST_FASTER:
        timeline->speed_log2 += request == REQUEST_FASTER ? 1 : -1;
        timeline->speed_log2 = CLAMP(timeline->speed_log2, MIN_SPEED_LOG2, MAX_SPEED_LOG2);
        return true;
    case REQUEST_BACK:
        return go_back(timeline);
    default:
        return false;
    }
}

bool timeline_request(Timeline *timeline, Request request)
{
    if (is_empty(store_span(timeline->store)))
        return false;
    settle(timeline);
    const bool done = apply(timeline, request);
    settle(timeline);
    return done;
}

uint64_t timeline_play(Timeline *timeline, uint64_t now_ns)
{
    if (!timeline->playing)
        return UINT64_MAX;
    if (timeline->played_ns != 0)
        timeline->cursor_ns +=
            (uint64_t)ldexp((double)(now_ns - timeline->played_ns), timeline->speed_log2);
    timeline->played_ns = now_ns;
    settle(timeline);
    if (at_end(timeline)) {
        timeline->playing = false;
        return UINT64_MAX;
    }
    const uint64_t cell_takes_ns =
        (uint64_t)ldexp((double)timeline->cell_ns, -timeline->speed_log2);
    return now_ns + CLAMP(cell_takes_ns, PLAY_FRAME_NS, NS_PER_S);
}

static bool cursor_in_selection(const Timeline *timeline)
{
    return range_overlaps(timeline->selection, cursor_range(timeline));
}

TimeRange timeline_window(const Timeline *timeline)
{
    const TimeRange span = store_span(timeline->store);
    if (cursor_in_selection(timeline))
        return range_intersect(timeline->selection, span);
    if (!timeline->following)
        return cursor_range(timeline);
    if (!timeline->growing || range_length_ns(span) < NS_PER_S)
        return span;
    /* It moves once a second: a table that changes faster cannot be read. */
    const uint64_t to_ns =
        span.to_ns - (span.to_ns - store_run(timeline->store)->start_ns) % NS_PER_S;
    return range_intersect((TimeRange){to_ns - MIN(to_ns, LIVE_WINDOW_NS), to_ns}, span);
}

TimeRange timeline_readout(const Timeline *timeline)
{
    const size_t count = store_interval_count(timeline->store);
    if (timeline->following && timeline->growing && count > 0 && !cursor_in_selection(timeline))
        return store_interval(timeline->store, count - 1);
    return timeline_window(timeline);
}

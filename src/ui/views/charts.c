/* The first screen: warnings, the charts on one time axis, and the pane for the cursor. */
#include "../widgets/axis.h"
#include "../widgets/captions.h"
#include "../widgets/chart.h"
#include "diff.h"
#include "pane.h"
#include "spike_marks.h"
#include "window.h"

#define CHART_MAX_ROWS 12

typedef struct {
    Pane pane;
    SpikeMarks marks;
    Request stepping; /* the step to a spike that is still being searched; else REQUEST_NONE */
    guint top;        /* the first chart in view */
    /* Where things were last drawn. */
    GArray *bottoms; /* of int: the row below each chart from `top` on */
    Rect plots;
    Rect pane_area;
    int64_t first_cell;
    bool pressed;
    int pressed_x;
} ChartsView;

static void open_view(View *view, G_GNUC_UNUSED App *app)
{
    ((ChartsView *)view->state)->bottoms = g_array_new(FALSE, FALSE, sizeof(int));
}

static void close_view(View *view)
{
    ChartsView *state = view->state;
    pane_clear(&state->pane);
    marks_clear(&state->marks);
    g_array_unref(state->bottoms);
}

static Scope current_scope(const App *app)
{
    return charts_scope(&app->charts, timeline_window(&app->timeline));
}

/* Shows each warning whole or not at all: half a command is worse than none. */
static void draw_warnings(App *app, Rect *area)
{
    Canvas *canvas = &app->canvas;
    Rect rest = *area;
    rect_take_left(&rest, 1);
    Rect room = rect_take_top(&rest, area->height / 4);
    const char *failure =
        app->options->recorder != NULL ? recorder_failure(app->options->recorder) : NULL;
    if (failure != NULL)
        canvas_paragraph(canvas, &room, ROLE_DANGER, failure);
    guint left_out = 0;
    const Notice *notice = NULL;
    for (uint32_t i = app->notices_read; (notice = store_notice(app->store, i)) != NULL; i++) {
        g_autoptr(GPtrArray) lines =
            notice->warning ? canvas_wrap(canvas, notice->text, room.width) : NULL;
        if (lines != NULL && (int)lines->len <= room.height)
            canvas_paragraph(canvas, &room, ROLE_WARNING, notice->text);
        else
            left_out += notice->warning;
    }
    rect_take_top(area, room.y - area->y);
    if (left_out > 0) {
        Rect line = rect_take_top(area, 1);
        canvas_printf(canvas, &line, ROLE_WARNING, " Press m for %u more warning%s.", left_out,
                      left_out == 1 ? "" : "s");
    }
}

/* The heat strip takes a row for each CPU where they all fit, and has no use for more. */
static int rows_for(const Charts *charts, guint index, int rows)
{
    if (charts_at(charts, index)->kind != CHART_CORES)
        return rows;
    return (int)charts->cores->len <= 2 * rows ? (int)charts->cores->len : rows + 1;
}

static int rows_between(const Charts *charts, guint first, guint end, int rows)
{
    int sum = 0;
    for (guint i = first; i < end; i++)
        sum += rows_for(charts, i, rows);
    return sum;
}

/* Gives every chart the most rows at which all fit, and scrolls where even the fewest do not. */
static void lay_out_charts(ChartsView *state, const Charts *charts, Rect area)
{
    const guint count = charts->shown->len;
    int rows = area.height >= 44 ? 4 : area.height >= 26 ? 3 : 2;
    while (rows < CHART_MAX_ROWS && count > 0 &&
           rows_between(charts, 0, count, rows + 1) <= area.height)
        rows++;
    state->top = MIN(state->top, charts->focus);
    while (state->top < charts->focus &&
           rows_between(charts, state->top, charts->focus + 1, rows) > area.height)
        state->top++;
    while (state->top > 0 && rows_between(charts, state->top - 1, count, rows) <= area.height)
        state->top--;
    guint end = MIN(state->top + 1, count);
    while (end < count && rows_between(charts, state->top, end + 1, rows) <= area.height)
        end++;

    int spare = area.height - rows_between(charts, state->top, end, rows);
    g_array_set_size(state->bottoms, 0);
    for (guint i = state->top; i < end; i++) {
        const bool grows = spare > 0 && charts_at(charts, i)->kind != CHART_CORES;
        spare -= grows;
        rect_take_top(&area, rows_for(charts, i, rows) + grows);
        g_array_append_val(state->bottoms, area.y);
    }
}

static void draw_axis_gutter(const ChartsView *state, App *app, Rect line)
{
    Canvas *canvas = &app->canvas;
    const guint below = app->charts.shown->len - state->top - state->bottoms->len;
    rect_take_left(&line, 2);
    rect_take_right(&line, 2);
    g_autofree char *zoom = g_strconcat(caption_duration(app->timeline.cell_ns).text, "/col", NULL);
    g_autoptr(GString) more = g_string_new(NULL);
    if (state->top > 0)
        g_string_append_printf(more, "▴%u ", state->top);
    if (below > 0)
        g_string_append_printf(more, "▾%u ", below);
    canvas_symbols(canvas, &line, ROLE_ACCENT, more->str);
    if ((int)strlen(zoom) <= line.width)
        canvas_text_right(canvas, &line, ROLE_FAINT, zoom);
}

static void draw_nothing(App *app, Rect area)
{
    const bool waiting = range_length_ns(store_span(app->store)) == 0;
    rect_take_top(&area, area.height / 2);
    rect_take_left(&area, 3);
    canvas_paragraph(&app->canvas, &area, ROLE_FAINT,
                     !waiting                ? "No chart is shown. Press c to choose some."
                     : app->timeline.growing ? "Waiting for the first readings."
                                             : "This recording holds no readings.");
}

static void step_to_spike(ChartsView *state, App *app)
{
    const bool forward = state->stepping == REQUEST_NEXT_SPIKE;
    const char *which = app->timeline.following ? "" : forward ? "later " : "earlier ";
    const uint32_t interruptions = app->interruptions;
    g_clear_pointer(&app->message, g_free);
    const SpikeStep step = marks_step(&app->timeline, &app->charts, forward);
    if (app->interruptions != interruptions) {
        app_show_message(app, ROLE_ACCENT, "Looking for a spike. Esc stops.");
        return;
    }
    state->stepping = REQUEST_NONE;
    if (step == STEP_NONE)
        app_show_message(app, ROLE_ACCENT, "No %sspike in these charts.", which);
    else if (step == STEP_NONE_IN_CHART)
        app_show_message(app, ROLE_ACCENT,
                         "No %sspike in this chart. Press again to search them all.", which);
}

static void draw(View *view, App *app, Rect area)
{
    ChartsView *state = view->state;
    Timeline *timeline = &app->timeline;
    const int gutter = area.width >= 120 ? 32 : MIN(24, area.width / 3);
    timeline_layout(timeline, area.width - gutter);
    if (state->stepping != REQUEST_NONE)
        step_to_spike(state, app);
    app->waiting = state->stepping != REQUEST_NONE;
    app_wake_at(app, timeline_play(timeline, app->now_ns));

    const bool has_rows =
        store_profile(app->store, 0) != NULL || store_usage_end_ns(app->store) != 0;
    const int pane_rows = area.height < 12 ? 0 : has_rows ? CLAMP(area.height * 3 / 10, 5, 18) : 2;
    draw_warnings(app, &area);
    state->pane_area = rect_take_bottom(&area, pane_rows);
    Rect axis = rect_take_bottom(&area, 1);
    lay_out_charts(state, &app->charts, area);
    if (state->bottoms->len == 0) {
        draw_nothing(app, area);
    } else {
        /* Rows that no chart needs go to the pane. */
        const int spare = axis.y - g_array_index(state->bottoms, int, state->bottoms->len - 1);
        axis.y -= spare;
        state->pane_area.y -= spare;
        state->pane_area.height += spare;
    }
    state->plots = (Rect){gutter, area.y, area.width - gutter, axis.y + axis.height - area.y};
    for (guint i = 0; i < state->bottoms->len; i++) {
        const Rect place = rect_take_top(&area, g_array_index(state->bottoms, int, i) - area.y);
        chart_draw(&app->canvas, place, app->store, timeline, &app->charts, state->top + i);
    }
    axis_draw(&app->canvas, state->plots, timeline);
    draw_axis_gutter(state, app, rect_take_left(&axis, gutter));
    const Scope scope = current_scope(app);
    pane_draw(&state->pane, app, &scope, state->pane_area);
    marks_draw(&state->marks, &app->canvas, axis, timeline, &app->charts, app->now_ns);

    app->canvas.slid = state->plots;
    app->canvas.slid_cells = (int)CLAMP(timeline->first_cell - state->first_cell, 0, area.width);
    state->first_cell = timeline->first_cell;
}

/* Enter opens what the pane shows. */
static bool drill_down(const ChartsView *state, App *app, Request request)
{
    Scope scope = current_scope(app);
    const PaneKind kind = pane_kind(&state->pane, app->store);
    if (request == REQUEST_NEXT_TAB || request == REQUEST_ENTER)
        request = kind == PANE_FUNCTIONS ? REQUEST_ENTER : REQUEST_PROCESSES;
    const GroupBy group =
        request == REQUEST_PROCESSES && kind == PANE_CGROUPS ? GROUP_CGROUP : GROUP_FUNCTION;
    /* The tables of processes and of CPUs are about all CPUs. */
    if (scope.filter.cpu != FILTER_ANY &&
        (request == REQUEST_PROCESSES || request == REQUEST_CPUS) &&
        charts_at(&app->charts, app->charts.focus)->kind != CHART_SAMPLES)
        scope = (Scope){.profile = scope.profile, .window = scope.window, .filter = FILTER_NONE};
    if (range_length_ns(scope.window) == 0 || !window_open(app, &scope, request, group))
        return false;
    if (range_length_ns(app->timeline.anchor) > 0)
        timeline_end_selection(&app->timeline);
    app->timeline.playing = false;
    return true;
}

static void set_baseline(App *app)
{
    app->baseline = app->timeline.selection;
    if (range_length_ns(app->baseline) == 0) {
        app_show_message(app, ROLE_ACCENT,
                         "No baseline: d compares with the stretch before the window.");
        return;
    }
    timeline_end_selection(&app->timeline);
    app_show_message(app, ROLE_ACCENT, "Baseline set. Select another stretch and press d.");
}

static bool request(View *view, App *app, Request request)
{
    ChartsView *state = view->state;
    Charts *charts = &app->charts;
    switch (request) {
    case REQUEST_UP:
        charts_choose(charts, charts->focus - (charts->focus > 0));
        return true;
    case REQUEST_DOWN:
        charts_choose(charts, charts->focus + (charts->focus + 1 < charts->shown->len));
        return true;
    case REQUEST_NEXT_SPIKE:
    case REQUEST_PREVIOUS_SPIKE:
        state->stepping = request;
        step_to_spike(state, app);
        return true;
    case REQUEST_BASELINE:
        set_baseline(app);
        return true;
    case REQUEST_DIFF: {
        const Scope scope = current_scope(app);
        diff_open(app, &scope);
        return true;
    }
    case REQUEST_PANE:
        state->pane.chosen = (pane_kind(&state->pane, app->store) + 1) % PANE_KIND_COUNT;
        return true;
    case REQUEST_REMOVE:
        if (charts->shown->len > 0)
            charts_remove(charts, charts->focus);
        return true;
    case REQUEST_SEARCH:
        app_request(app, REQUEST_CHARTS);
        app_request(app, REQUEST_SEARCH);
        return true;
    case REQUEST_BACK:
        if (state->stepping != REQUEST_NONE)
            state->stepping = REQUEST_NONE;
        else if (!timeline_request(&app->timeline, request))
            while (store_notice(app->store, app->notices_read) != NULL)
                app->notices_read++;
        return true;
    default:
        return timeline_request(&app->timeline, request) || drill_down(state, app, request);
    }
}

static void press(ChartsView *state, App *app, const Mouse *mouse)
{
    if (rect_holds(state->pane_area, mouse->x, mouse->y)) {
        drill_down(state, app, REQUEST_ENTER);
        return;
    }
    for (guint i = state->bottoms->len; i-- > 0 && mouse->y >= state->plots.y;)
        if (mouse->y < g_array_index(state->bottoms, int, i))
            charts_choose(&app->charts, state->top + i);
    state->pressed = rect_holds(state->plots, mouse->x, mouse->y);
    state->pressed_x = mouse->x;
    if (state->pressed) {
        app->timeline.selection = app->timeline.anchor = (TimeRange){0};
        timeline_point(&app->timeline, mouse->x - state->plots.x);
    }
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    ChartsView *state = view->state;
    Timeline *timeline = &app->timeline;
    const int column = mouse->x - state->plots.x;
    if (range_length_ns(store_span(app->store)) == 0)
        return;
    if (mouse->action == MOUSE_PRESS) {
        press(state, app, mouse);
    } else if (mouse->action == MOUSE_WHEEL_UP || mouse->action == MOUSE_WHEEL_DOWN) {
        if (column < 0)
            request(view, app, mouse->action == MOUSE_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN);
        else
            timeline_zoom_at(timeline, column, mouse->action == MOUSE_WHEEL_UP);
    } else if (state->pressed) {
        if (range_length_ns(timeline->anchor) == 0 && mouse->x != state->pressed_x)
            timeline_begin_selection(timeline);
        timeline_point(timeline, CLAMP(column, -1, timeline->width));
        state->pressed = mouse->action == MOUSE_DRAG;
        if (!state->pressed)
            timeline_end_selection(timeline);
    }
}

static const Hint *hints(G_GNUC_UNUSED const View *view, const App *app)
{
    static const Hint selecting[] = {{REQUEST_LEFT, "extend", REQUEST_RIGHT},
                                     {REQUEST_SELECT, "end selection"},
                                     {REQUEST_ENTER},
                                     {REQUEST_ZOOM_IN, "zoom", REQUEST_ZOOM_OUT},
                                     {REQUEST_BACK, "cancel"},
                                     {0}};
    static const Hint selected[] = {{REQUEST_ENTER},
                                    {REQUEST_DIFF},
                                    {REQUEST_NEXT_SPIKE, "spike", REQUEST_PREVIOUS_SPIKE},
                                    {REQUEST_ZOOM_FIT, "zoom to it"},
                                    {REQUEST_WRITE},
                                    {REQUEST_BACK, "clear"},
                                    {REQUEST_PROCESSES},
                                    {REQUEST_FLAME},
                                    {REQUEST_CRITICAL_PATH},
                                    {REQUEST_UP, "chart", REQUEST_DOWN},
                                    {REQUEST_PROFILE},
                                    {0}};
    static const Hint browsing[] = {{REQUEST_END, "live"},
                                    {REQUEST_LEFT, "move", REQUEST_RIGHT},
                                    {REQUEST_SELECT},
                                    {REQUEST_ENTER},
                                    {REQUEST_NEXT_SPIKE},
                                    {REQUEST_ZOOM_IN, "zoom", REQUEST_ZOOM_OUT},
                                    {REQUEST_UP, "chart", REQUEST_DOWN},
                                    {REQUEST_PROCESSES},
                                    {REQUEST_CHARTS},
                                    {REQUEST_PANE},
                                    {REQUEST_PROFILE},
                                    {REQUEST_FLAME},
                                    {REQUEST_WRITE},
                                    {REQUEST_NOTICES},
                                    {0}};
    static const Hint replaying[] = {{REQUEST_LEFT, "move", REQUEST_RIGHT},
                                     {REQUEST_SELECT},
                                     {REQUEST_ENTER},
                                     {REQUEST_NEXT_SPIKE},
                                     {REQUEST_ZOOM_IN, "zoom", REQUEST_ZOOM_OUT},
                                     {REQUEST_PLAY},
                                     {REQUEST_SLOWER, "speed", REQUEST_FASTER},
                                     {REQUEST_UP, "chart", REQUEST_DOWN},
                                     {REQUEST_PROCESSES},
                                     {REQUEST_CHARTS},
                                     {REQUEST_PANE},
                                     {REQUEST_PROFILE},
                                     {REQUEST_FLAME},
                                     {REQUEST_WRITE},
                                     {0}};
    static const Hint among_cpus[] = {{REQUEST_ENTER, "busiest CPU"},
                                      {REQUEST_CPUS, "all CPUs"},
                                      {REQUEST_LEFT, "move", REQUEST_RIGHT},
                                      {REQUEST_SELECT},
                                      {REQUEST_ZOOM_IN, "zoom", REQUEST_ZOOM_OUT},
                                      {REQUEST_UP, "chart", REQUEST_DOWN},
                                      {0}};
    const Timeline *timeline = &app->timeline;
    if (charts_lead_to_busiest(&app->charts) && range_length_ns(timeline->anchor) == 0)
        return among_cpus;
    if (range_length_ns(timeline->selection) > 0)
        return range_length_ns(timeline->anchor) > 0 ? selecting : selected;
    if (!timeline->growing)
        return replaying;
    return timeline->following ? browsing + 1 : browsing;
}

const ViewClass charts_view = {
    .state_bytes = sizeof(ChartsView),
    .open = open_view,
    .close = close_view,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .changing_hints = hints,
};

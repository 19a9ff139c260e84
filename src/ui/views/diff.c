#include "diff.h"

#include "../tabs/tab.h"
#include "../widgets/captions.h"
#include "../widgets/change_table.h"
#include "../widgets/picker.h"
#include "../widgets/titles.h"
#include "window.h"

enum {
    PAGE_CODE,
    PAGE_METRICS,
    PAGE_FLAME,
    PAGE_COUNT
};

static const struct {
    const char *title;
    Hint hints[7];
} pages[PAGE_COUNT] = {
    [PAGE_CODE] = {"Diff",
                   {{REQUEST_ENTER, "drill"},
                    {REQUEST_NEXT_TAB},
                    {REQUEST_GROUP},
                    {REQUEST_SEARCH},
                    {REQUEST_BACK},
                    {REQUEST_PROFILE},
                    {0}}},
    [PAGE_METRICS] =
        {"Metrics",
         {{REQUEST_ENTER, "chart"}, {REQUEST_NEXT_TAB}, {REQUEST_SEARCH}, {REQUEST_BACK}, {0}}},
    [PAGE_FLAME] = {"Flame",
                    {{REQUEST_UP, "move", REQUEST_DOWN},
                     {REQUEST_ENTER, "zoom"},
                     {REQUEST_NEXT_TAB},
                     {REQUEST_SEARCH},
                     {REQUEST_BACK},
                     {0}}},
};

typedef struct {
    Scope scopes[2]; /* before, then after */
    CachedTally cached[2];
    Diff diff;
    size_t page;
    Rect titles[PAGE_COUNT];
    Grouping grouping;
    Tally *by_label[2];       /* for a grouping by label; its rows point into them */
    GArray *rows[PAGE_FLAME]; /* each made when it is first shown */
    Picker pickers[PAGE_FLAME];
    Metric *metrics; /* copies for the rows to point to, since the store's do not last */
    void *flame;
    bool flame_loaded;
} DiffView;

static const ViewClass diff_view;

static char *change_text(const void *row, const void *grouping)
{
    const Change *change = row;
    g_autofree char *name = grouping_value(*(const Grouping *)grouping, &change->row);
    return g_strjoin("\n", name, change->row.module, NULL);
}

static char *metric_text(const void *row, G_GNUC_UNUSED const void *user)
{
    const Metric *metric = ((const MetricChange *)row)->metric;
    return g_strjoin("\n", metric->name, metric->title, NULL);
}

static void drop_rows(DiffView *state, size_t page)
{
    picker_clear(&state->pickers[page]);
    g_clear_pointer(&state->rows[page], g_array_unref);
    for (size_t side = 0; page == PAGE_CODE && side < 2; side++)
        g_clear_pointer(&state->by_label[side], tally_free);
}

/* NULL where it was interrupted. */
static GArray *list_changes(DiffView *state, Store *store)
{
    Diff diff = state->diff;
    grouping_set_profile(&state->grouping, diff.after.profile);
    for (size_t side = 0; state->grouping.by == GROUP_LABEL && side < 2; side++) {
        Query query = scope_query(&state->cached[side].scope, store);
        query.group_label = state->grouping.label->name;
        g_clear_pointer(&state->by_label[side], tally_free);
        state->by_label[side] = tally_new_by(store, &query, GROUP_LABEL);
        (side == 0 ? &diff.before : &diff.after)->tally = state->by_label[side];
    }
    return store_interrupted(store) ? NULL : diff_hotspots(&diff, state->grouping.by);
}

/* NULL where it was interrupted. */
static GArray *list_metrics(DiffView *state)
{
    g_autoptr(GArray) changes = diff_metrics(&state->diff);
    if (store_interrupted(state->diff.after.store))
        return NULL;
    state->metrics = g_renew(Metric, state->metrics, changes->len);
    for (guint i = 0; i < changes->len; i++) {
        MetricChange *change = &g_array_index(changes, MetricChange, i);
        state->metrics[i] = (Metric){.name = g_intern_string(change->metric->name),
                                     .title = g_intern_string(change->metric->title),
                                     .unit = change->metric->unit};
        change->metric = &state->metrics[i];
    }
    return g_steal_pointer(&changes);
}

static bool has_both_sides(const DiffView *state)
{
    return state->cached[0].ready && state->cached[1].ready;
}

/* Builds the page's rows if need be. NULL where it has none, or a query was interrupted. */
static Picker *prepare_picker(View *view)
{
    DiffView *state = view->state;
    const size_t page = state->page;
    if (page == PAGE_FLAME || !has_both_sides(state) ||
        (page == PAGE_CODE && state->diff.after.tally == NULL))
        return NULL;
    if (state->rows[page] == NULL)
        state->rows[page] =
            page == PAGE_CODE ? list_changes(state, state->diff.after.store) : list_metrics(state);
    if (state->rows[page] == NULL)
        return NULL;
    if (state->pickers[page].rows == NULL)
        picker_fill(&state->pickers[page], state->rows[page], view->search->str,
                    page == PAGE_CODE ? change_text : metric_text, &state->grouping);
    return &state->pickers[page];
}

static void update(View *view, App *app)
{
    DiffView *state = view->state;
    bool fresh = app_update_tally(app, &state->cached[0], &state->scopes[0]);
    fresh = app_update_tally(app, &state->cached[1], &state->scopes[1]) || fresh;
    const CachedTally *cached = state->cached;
    state->diff = (Diff){{app->store, state->scopes[0].window, cached[0].profile, cached[0].tally},
                         {app->store, state->scopes[1].window, cached[1].profile, cached[1].tally}};
    if (fresh) {
        drop_rows(state, PAGE_CODE);
        state->flame_loaded = false;
    }
}

void diff_open(App *app, const Scope *scope)
{
    Scope before = *scope;
    before.window = range_length_ns(app->baseline) > 0
                        ? range_intersect(app->baseline, store_span(app->store))
                        : diff_stretch_before(app->store, scope->window);
    if (range_length_ns(before.window) == 0 || range_length_ns(scope->window) == 0) {
        app_show_message(
            app, ROLE_WARNING,
            "Nothing to compare with. Select a later window, or set a baseline with B.");
        return;
    }
    View *view = app_open(app, &diff_view);
    DiffView *state = view->state;
    state->scopes[0] = before;
    state->scopes[1] = *scope;
    state->flame = g_malloc0(flame_tab.state_bytes);
    state->page = store_profile(app->store, 0) != NULL ? PAGE_CODE : PAGE_METRICS;
    update(view, app);
}

static void close_diff(View *view)
{
    DiffView *state = view->state;
    flame_tab.clear(state->flame);
    g_free(state->flame);
    drop_rows(state, PAGE_CODE);
    drop_rows(state, PAGE_METRICS);
    g_free(state->metrics);
    cached_tally_clear(&state->cached[0]);
    cached_tally_clear(&state->cached[1]);
}

/* Makes the flame graph ready for use. False unless it is the page and has samples. */
static bool prepare_flame(View *view, TabContext *context)
{
    DiffView *state = view->state;
    const CachedTally *after = &state->cached[1];
    if (state->page != PAGE_FLAME || !has_both_sides(state) || !cached_tally_has_samples(after))
        return false;
    *context = (TabContext){.tally = after->tally,
                            .profile = after->profile,
                            .search = view->search->str,
                            .diff = &state->diff};
    if (!state->flame_loaded)
        flame_tab.load(state->flame, context);
    state->flame_loaded = true;
    return true;
}

static void draw_side(App *app, Rect line, const char *title, const CachedTally *cached,
                      const Scope *scope)
{
    canvas_printf(&app->canvas, &line, ROLE_ACCENT, " %-7s", title);
    caption_draw_window(&app->canvas, &line, app->store, scope->window);
    rect_take_left(&line, 2);
    caption_draw_totals(&app->canvas, &line, cached);
}

static void draw(View *view, App *app, Rect area)
{
    DiffView *state = view->state;
    Canvas *canvas = &app->canvas;
    update(view, app);
    draw_side(app, rect_take_top(&area, 1), "before", &state->cached[0], &state->scopes[0]);
    draw_side(app, rect_take_top(&area, 1), "after", &state->cached[1], &state->scopes[1]);
    Rect line = rect_take_top(&area, 1);
    const char *titles[PAGE_COUNT];
    for (size_t page = 0; page < PAGE_COUNT; page++)
        titles[page] = pages[page].title;
    titles_draw_tabs(canvas, &line, titles, PAGE_COUNT, state->page, state->titles);
    if (state->scopes[1].trail != NULL)
        canvas_printf(canvas, &line, ROLE_ACCENT, " in %s ", scope_last_step(&state->scopes[1]));

    TabContext context;
    Picker *picker = prepare_picker(view);
    app->waiting = !has_both_sides(state) || (state->page == PAGE_METRICS && picker == NULL);
    if (app->waiting)
        caption_draw_reading(canvas, area);
    else if (prepare_flame(view, &context))
        flame_tab.draw(state->flame, &context, canvas, area);
    else if (picker == NULL)
        caption_draw_no_samples(canvas, area, &state->cached[1]);
    else if (state->page == PAGE_METRICS)
        change_table_draw_metrics(canvas, area, picker->rows, &picker->list);
    else
        change_table_draw(canvas, area, picker->rows, state->grouping, state->cached[1].profile,
                          &picker->list);
    if (picker != NULL)
        picker_draw_no_match(picker, canvas, area, view->search->str);
}

/* Opens the row's samples on the side where it weighs more, or shows the metric's chart. */
static void follow(const DiffView *state, App *app, const void *row)
{
    if (state->page == PAGE_METRICS) {
        charts_show(&app->charts, ((const MetricChange *)row)->metric->name);
        app_return_to_charts(app);
        return;
    }
    const Change *change = row;
    const Scope *side = &state->scopes[change->after >= change->before];
    Filter filter = side->filter;
    /* Rows were matched by name, and the two sides' processes may have different pids. */
    if (state->grouping.by == GROUP_PROCESS)
        filter.process = change->row.name;
    else if (state->grouping.by == GROUP_LABEL)
        filter_add_label(&filter, (LabelFilter){state->grouping.label->name, change->row.name});
    else
        hotspot_narrow(&change->row, state->grouping.by, &filter);
    g_autofree char *name = grouping_value(state->grouping, &change->row);
    g_autofree char *step = grouping_step(state->grouping, name);
    const Scope narrow = scope_narrow(side, &filter, step);
    window_open(app, &narrow,
                state->grouping.by == GROUP_FUNCTION ? REQUEST_CRITICAL_PATH : REQUEST_ENTER,
                GROUP_FUNCTION);
}

static bool request(View *view, App *app, Request request)
{
    DiffView *state = view->state;
    TabContext context;
    Picker *picker = prepare_picker(view);
    if (request == REQUEST_NEXT_TAB || request == REQUEST_PREVIOUS_TAB) {
        state->page =
            (state->page + (request == REQUEST_NEXT_TAB ? 1 : PAGE_COUNT - 1)) % PAGE_COUNT;
    } else if (request == REQUEST_FLAME) {
        state->page = PAGE_FLAME;
    } else if (picker == NULL) {
        return prepare_flame(view, &context) && flame_tab.request(state->flame, &context, request);
    } else if (request == REQUEST_GROUP && state->page == PAGE_CODE) {
        grouping_next(&state->grouping, GROUP_PROCESS, state->diff.after.profile);
        picker_rewind(&state->pickers[PAGE_CODE]);
        drop_rows(state, PAGE_CODE);
    } else if (request == REQUEST_ENTER && picker_chosen(picker) != NULL) {
        follow(state, app, picker_chosen(picker));
    } else {
        return picker_request(picker, request);
    }
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    DiffView *state = view->state;
    TabContext context;
    const size_t clicked = titles_clicked(state->titles, PAGE_COUNT, mouse);
    state->page = clicked < PAGE_COUNT ? clicked : state->page;
    Picker *picker = prepare_picker(view);
    if (picker != NULL ? picker_mouse(picker, mouse)
                       : prepare_flame(view, &context) && flame_tab.mouse(state->flame, mouse))
        request(view, app, REQUEST_ENTER);
}

static void searched(View *view, G_GNUC_UNUSED App *app)
{
    DiffView *state = view->state;
    TabContext context;
    for (size_t page = 0; page < PAGE_FLAME; page++) {
        picker_rewind(&state->pickers[page]);
        picker_clear(&state->pickers[page]);
    }
    if (prepare_flame(view, &context))
        flame_tab.searched(state->flame, &context);
    else
        state->flame_loaded = false;
}

static const Hint *hints(const View *view, G_GNUC_UNUSED const App *app)
{
    return pages[((const DiffView *)view->state)->page].hints;
}

static const ViewClass diff_view = {
    .state_bytes = sizeof(DiffView),
    .close = close_diff,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .searched = searched,
    .changing_hints = hints,
};

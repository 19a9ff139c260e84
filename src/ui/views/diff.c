#include "diff.h"

#include "../tabs/tab.h"
#include "../widgets/change_table.h"
#include "../widgets/labels.h"
#include "window.h"

enum {
    PAGE_CODE,
    PAGE_METRICS,
    PAGE_FLAME,
    PAGE_COUNT
};

static const char *const page_titles[PAGE_COUNT] = {"Diff", "Metrics", "Flame"};

typedef struct {
    Scope scopes[2]; /* before, then after */
    Sums sums[2];
    Diff diff;
    int page;
    Rect titles[PAGE_COUNT];
    GroupBy group;
    GArray *changes; /* NULL where there is no profile */
    GArray *metrics;
    uint64_t metrics_revision; /* of the store that they point into */
    List lists[PAGE_FLAME];
    void *flame;
    bool flame_loaded;
} Comparison;

static const ViewClass diff_view;

static DiffSide side_of(const App *app, const Sums *sums, const Scope *scope)
{
    return (DiffSide){app->store, scope->window, sums->profile, sums->tally};
}

static void list_changes(View *view)
{
    Comparison *state = view->state;
    g_clear_pointer(&state->changes, g_array_unref);
    if (state->diff.after.tally == NULL)
        return;
    GArray *changes = state->changes = diff_hotspots(&state->diff, state->group);
    guint kept = 0;
    for (guint i = 0; i < changes->len; i++) {
        const Change change = g_array_index(changes, Change, i);
        if (view->search->len == 0 || label_matches(change.row.name, view->search->str))
            g_array_index(changes, Change, kept++) = change;
    }
    g_array_set_size(changes, kept);
}

static void list_metrics(View *view, const App *app)
{
    Comparison *state = view->state;
    g_clear_pointer(&state->metrics, g_array_unref);
    GArray *changes = state->metrics = diff_metrics(&state->diff);
    state->metrics_revision = store_revision(app->store);
    for (guint i = changes->len; view->search->len > 0 && i-- > 0;) {
        if (!label_matches(g_array_index(changes, MetricChange, i).metric->name, view->search->str))
            g_array_remove_index(changes, i);
    }
}

static void update(View *view, App *app)
{
    Comparison *state = view->state;
    bool fresh = app_sum(app, &state->sums[0], &state->scopes[0]);
    fresh = app_sum(app, &state->sums[1], &state->scopes[1]) || fresh;
    state->diff = (Diff){side_of(app, &state->sums[0], &state->scopes[0]),
                         side_of(app, &state->sums[1], &state->scopes[1])};
    if (fresh) {
        list_changes(view);
        state->flame_loaded = false;
    }
    if (state->page == PAGE_METRICS &&
        (state->metrics == NULL || state->metrics_revision != store_revision(app->store)))
        list_metrics(view, app);
}

void diff_open(App *app, const Scope *scope)
{
    Scope before = *scope;
    before.window = range_length_ns(app->baseline) > 0
                        ? range_intersect(app->baseline, store_span(app->store))
                        : diff_stretch_before(app->store, scope->window);
    if (range_length_ns(before.window) == 0 || range_length_ns(scope->window) == 0) {
        app_say(app, ROLE_WARNING,
                "Nothing to compare with. Select a later window, or set a baseline with B.");
        return;
    }
    View *view = app_open(app, &diff_view);
    Comparison *state = view->state;
    state->scopes[0] = before;
    state->scopes[1] = *scope;
    state->flame = g_malloc0(flame_tab.state_bytes);
    state->page = store_profile(app->store, 0) != NULL ? PAGE_CODE : PAGE_METRICS;
    update(view, app);
}

static void close_diff(View *view)
{
    Comparison *state = view->state;
    flame_tab.clear(state->flame);
    g_free(state->flame);
    g_clear_pointer(&state->changes, g_array_unref);
    g_clear_pointer(&state->metrics, g_array_unref);
    sums_clear(&state->sums[0]);
    sums_clear(&state->sums[1]);
}

/* Makes the flame graph ready for use. False unless it is the page and has samples. */
static bool prepare_flame(View *view, Drill *drill)
{
    Comparison *state = view->state;
    const Sums *after = &state->sums[1];
    if (state->page != PAGE_FLAME || after->tally == NULL ||
        tally_totals(after->tally)->samples == 0)
        return false;
    *drill = (Drill){.tally = after->tally,
                     .profile = after->profile,
                     .search = view->search->str,
                     .diff = &state->diff};
    if (!state->flame_loaded)
        flame_tab.load(state->flame, drill);
    state->flame_loaded = true;
    return true;
}

static void draw_side(App *app, Rect line, const char *title, const Sums *sums, const Scope *scope)
{
    canvas_printf(&app->canvas, &line, ROLE_ACCENT, " %-7s", title);
    labels_draw_window(&app->canvas, &line, app->store, scope->window);
    rect_take_left(&line, 2);
    labels_draw_totals(&app->canvas, &line, sums);
}

static void draw(View *view, App *app, Rect area)
{
    Comparison *state = view->state;
    Canvas *canvas = &app->canvas;
    update(view, app);
    draw_side(app, rect_take_top(&area, 1), "before", &state->sums[0], &state->scopes[0]);
    draw_side(app, rect_take_top(&area, 1), "after", &state->sums[1], &state->scopes[1]);
    Rect line = rect_take_top(&area, 1);
    canvas_fill(canvas, line, ROLE_LINE, U'─');
    for (int page = 0; page < PAGE_COUNT; page++)
        state->titles[page] =
            labels_draw_tab(canvas, &line, page_titles[page], page == state->page);
    if (state->scopes[1].trail != NULL)
        canvas_printf(canvas, &line, ROLE_ACCENT, " in %s ",
                      strrchr(state->scopes[1].trail, '\n') + 1);

    Drill drill;
    if (state->page == PAGE_METRICS)
        change_table_draw_metrics(canvas, area, state->metrics, &state->lists[PAGE_METRICS]);
    else if (prepare_flame(view, &drill))
        flame_tab.draw(state->flame, &drill, canvas, area);
    else if (state->page == PAGE_CODE && state->changes != NULL)
        change_table_draw(canvas, area, state->changes, state->group, state->sums[1].profile->unit,
                          &state->lists[PAGE_CODE]);
    else
        labels_draw_no_samples(canvas, area, &state->sums[1]);
}

/* Opens the row's samples on the side where it weighs more, or shows the metric's chart. */
static void follow(View *view, App *app)
{
    const Comparison *state = view->state;
    const guint chosen = state->lists[state->page].chosen;
    if (state->page == PAGE_METRICS && chosen < state->metrics->len) {
        charts_show(&app->charts, g_array_index(state->metrics, MetricChange, chosen).metric->name);
        app_return_to_charts(app);
    } else if (state->page == PAGE_CODE && state->changes != NULL && chosen < state->changes->len) {
        const Change *change = &g_array_index(state->changes, Change, chosen);
        const Scope *side = &state->scopes[change->after >= change->before];
        Filter filter = side->filter;
        /* Rows were matched by name, and the two sides' processes may have different pids. */
        if (state->group == GROUP_PROCESS)
            filter.process = change->row.name;
        else
            hotspot_narrow(&change->row, state->group, &filter);
        const Scope narrow = scope_narrow(side, &filter, change->row.name);
        window_open(app, &narrow,
                    state->group == GROUP_FUNCTION ? REQUEST_CRITICAL_PATH : REQUEST_ENTER);
    }
}

static bool request(View *view, App *app, Request request)
{
    Comparison *state = view->state;
    Drill drill;
    update(view, app);
    if (request == REQUEST_NEXT_TAB || request == REQUEST_PREVIOUS_TAB) {
        state->page =
            (state->page + (request == REQUEST_NEXT_TAB ? 1 : PAGE_COUNT - 1)) % PAGE_COUNT;
    } else if (request == REQUEST_FLAME) {
        state->page = PAGE_FLAME;
    } else if (state->page == PAGE_FLAME) {
        return prepare_flame(view, &drill) && flame_tab.request(state->flame, &drill, request);
    } else if (request == REQUEST_GROUP) {
        state->group = state->group == GROUP_FUNCTION ? GROUP_MODULE
                       : state->group == GROUP_MODULE ? GROUP_PROCESS
                                                      : GROUP_FUNCTION;
        state->lists[PAGE_CODE].chosen = 0;
        list_changes(view);
    } else if (request == REQUEST_ENTER) {
        follow(view, app);
    } else {
        return list_request(&state->lists[state->page], request);
    }
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    Comparison *state = view->state;
    Drill drill;
    for (int page = 0; page < PAGE_COUNT && mouse->action == MOUSE_PRESS; page++)
        if (rect_holds(state->titles[page], mouse->x, mouse->y))
            state->page = page;
    if (state->page == PAGE_FLAME
            ? prepare_flame(view, &drill) && flame_tab.mouse(state->flame, mouse)
            : list_mouse(&state->lists[state->page], mouse))
        request(view, app, REQUEST_ENTER);
}

static void searched(View *view, App *app)
{
    Comparison *state = view->state;
    Drill drill;
    list_changes(view);
    list_metrics(view, app);
    if (prepare_flame(view, &drill))
        flame_tab.searched(state->flame, &drill);
}

static const Hint *hints(G_GNUC_UNUSED const View *view, G_GNUC_UNUSED const App *app)
{
    static const Hint all[] = {
        {.label = "drill", REQUEST_ENTER},
        {.label = "view", REQUEST_NEXT_TAB},
        {.label = "group", REQUEST_GROUP},
        {.label = "search", REQUEST_SEARCH},
        {.label = "back", REQUEST_BACK},
        {.label = "profile", REQUEST_PROFILE},
        {0},
    };
    return all;
}

static const ViewClass diff_view = {
    .state_bytes = sizeof(Comparison),
    .close = close_diff,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .searched = searched,
    .hints = hints,
};

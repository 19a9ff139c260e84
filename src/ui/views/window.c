#include "window.h"

#include "../tabs/tab.h"
#include "../widgets/labels.h"
#include "../widgets/titles.h"
#include "diff.h"
#include "drilltop/query/data.h"

/* Each open window holds a tally, so going from function to function forgets the oldest steps. */
#define MAX_OPEN_VIEWS 12

static const TabClass *const tabs[] = {
    &hotspots_tab, &top_down_tab, &bottom_up_tab, &callers_tab,   &flame_tab, &source_tab,
    &loops_tab,    &memory_tab,   &heap_tab,      &processes_tab, &cpus_tab,
};

#define TAB_COUNT G_N_ELEMENTS(tabs)

typedef struct {
    Scope scope;
    Sums sums;
    GroupBy group;
    /* The function that the user last came from, interned; or NULL. */
    const char *function;
    const char *module;
    const char *line; /* and the place in it */
    uint64_t address;
    bool arriving;
    Request opening; /* that led to the tab, and is passed on to it once it is loaded */
    bool seeks_data; /* the profile has yet to be chosen as one with addresses */
    bool waiting;
    App *app;
    size_t tab;
    void *states[TAB_COUNT];
    bool loaded[TAB_COUNT];
    Rect titles[TAB_COUNT];
    Drill drill;
} Window;

static const ViewClass window_view;

static bool tab_has(size_t tab, TabFlag flag)
{
    return (tabs[tab]->flags & flag) != 0;
}

static size_t tab_opened_by(Request request)
{
    size_t tab = 0;
    while (tab < TAB_COUNT && (request == REQUEST_NONE || tabs[tab]->opened_by != request))
        tab++;
    return tab;
}

static bool is_offered(const Window *window, size_t tab)
{
    return tab == window->tab || tabs[tab]->applies == NULL || tabs[tab]->applies(window->app);
}

static size_t neighbour_tab(const Window *window, size_t step)
{
    size_t tab = (window->tab + step) % TAB_COUNT;
    while (!is_offered(window, tab))
        tab = (tab + step) % TAB_COUNT;
    return tab;
}

static const Function *find_function(const Window *window)
{
    const Tally *tally = window->sums.tally;
    const Function *function = window->function != NULL
                                   ? tally_find_function(tally, window->function, window->module)
                                   : NULL;
    if (function != NULL || !tab_has(window->tab, TAB_NEEDS_FUNCTION))
        return function;
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
    return rows->len > 0 ? g_array_index(rows, Hotspot, 0).function : NULL;
}

/* Whether the tab has got all that it asked the store for, since `give_ups` was noted. */
static bool came_through(Window *window, uint32_t give_ups)
{
    window->loaded[window->tab] = window->app->give_ups == give_ups;
    return window->loaded[window->tab];
}

/* Makes the tab ready for use. False where there are no samples for it, or no time. */
static bool prepare(View *view)
{
    Window *window = view->state;
    const TabClass *tab = tabs[window->tab];
    const bool sampled = sums_have_samples(&window->sums);
    if (!window->sums.ready || (!sampled && !tab_has(window->tab, TAB_NEEDS_NO_SAMPLES)))
        return false;
    window->drill.search = view->search->str;
    if (window->loaded[window->tab])
        return true;
    window->drill = (Drill){
        .tally = window->sums.tally,
        .profile = window->sums.profile,
        .search = view->search->str,
        .group = window->group,
        .function = sampled ? find_function(window) : NULL,
        .store = window->app->store,
        .scope = &window->sums.scope,
        .query = scope_query(&window->sums.scope, window->app->store),
        .line = window->line,
        .address = window->address,
        .arriving = window->arriving,
        .app = window->app,
    };
    const uint32_t give_ups = window->app->give_ups;
    tab->load(window->states[window->tab], &window->drill);
    if (!came_through(window, give_ups))
        return false;
    if (window->opening != REQUEST_NONE)
        tab->request(window->states[window->tab], &window->drill, window->opening);
    window->arriving = false;
    window->opening = REQUEST_NONE;
    return true;
}

/* A row's own profile may have no addresses, and another profile samples of the same code. */
static void seek_data(Window *window, App *app)
{
    const Query query = scope_query(&window->scope, app->store);
    const Profile *profile = data_choose_profile(app->store, &query);
    window->seeks_data = store_interrupted(app->store);
    if (window->seeks_data || profile == NULL || profile == query.profile)
        return;
    window->scope.profile = g_intern_string(profile->name);
    app->profile = app->profile != NULL ? window->scope.profile : NULL;
}

static void sum(View *view, App *app)
{
    Window *window = view->state;
    if (window->seeks_data)
        seek_data(window, app);
    if (!window->seeks_data && app_sum(app, &window->sums, &window->scope))
        memset(window->loaded, 0, sizeof window->loaded);
}

/* `filter` has been narrowed to the function, or to a place in it. */
static void remember_function(Window *window, const Function *function, const Filter *filter)
{
    if (function == NULL)
        return;
    window->function = g_intern_string(function->name);
    window->module = g_intern_string(function->module);
    window->line = g_intern_string(filter->line);
    window->address = filter->code_start;
}

static View *push(App *app, const Scope *scope, GroupBy group, Request request)
{
    View *view = app_open(app, &window_view);
    Window *window = view->state;
    *window = (Window){
        .scope = *scope,
        .group = group,
        .tab = request == REQUEST_ENTER
                   ? 0
                   : tab_opened_by(request == REQUEST_DATA ? REQUEST_MEMORY : request),
        .opening = tab_opened_by(request) < TAB_COUNT ? request : REQUEST_NONE,
        .seeks_data = request == REQUEST_DATA,
        .app = app,
    };
    for (size_t i = 0; i < TAB_COUNT; i++)
        window->states[i] = g_malloc0(tabs[i]->state_bytes);
    if (app->views->len > MAX_OPEN_VIEWS)
        g_ptr_array_remove_index(app->views, 2);
    sum(view, app);
    return view;
}

bool window_open(App *app, const Scope *scope, Request request, GroupBy group)
{
    if (request != REQUEST_ENTER && tab_opened_by(request) == TAB_COUNT)
        return false;
    push(app, scope, group, request);
    return true;
}

static void close_window(View *view)
{
    Window *window = view->state;
    for (size_t i = 0; i < TAB_COUNT; i++) {
        tabs[i]->clear(window->states[i]);
        g_free(window->states[i]);
    }
    sums_clear(&window->sums);
}

static void draw_trail(const Window *window, App *app, Rect line)
{
    Canvas *canvas = &app->canvas;
    rect_take_left(&line, 1);
    labels_draw_window(canvas, &line, app->store, window->scope.window);
    g_auto(GStrv) steps =
        g_strsplit(window->scope.trail != NULL ? window->scope.trail : "", "\n", 0);
    for (guint i = 1; i < g_strv_length(steps); i++) {
        canvas_symbols(canvas, &line, ROLE_FAINT, " › ");
        canvas_text(canvas, &line, ROLE_ACCENT, steps[i]);
    }
}

static void draw_tabs(Window *window, Canvas *canvas, Rect line)
{
    const char *titles[TAB_COUNT];
    for (size_t i = 0; i < TAB_COUNT; i++)
        titles[i] = is_offered(window, i) ? tabs[i]->title : NULL;
    titles_draw_tabs(canvas, &line, titles, TAB_COUNT, window->tab, window->titles);
}

/* For the module of the function that the user is on, or else for the one that lacks most. */
static void draw_missing_names(const Window *window, Canvas *canvas, Rect *area)
{
    const Tally *tally = window->sums.tally;
    const uint64_t weight = tally_totals(tally)->weight;
    Filter unused = FILTER_NONE;
    const Subject subject = tabs[window->tab]->subject(window->states[window->tab], &unused);
    g_free(subject.name);
    const MissingNames *shown = tally_missing_names(tally, 0);
    if (shown != NULL &&
        (shown->weight < weight / 100 || !tab_has(window->tab, TAB_TELLS_MISSING_NAMES)))
        shown = NULL;
    const MissingNames *missing = NULL;
    for (uint32_t i = 0; subject.function && (missing = tally_missing_names(tally, i)); i++)
        if (strcmp(missing->module, subject.function->module) == 0 &&
            g_str_has_prefix(subject.function->name, missing->module))
            shown = missing;
    if (shown == NULL)
        return;
    g_autofree char *text = g_strdup_printf(
        "Names are missing in %s%s%s%s: %s", shown->module, shown->weight ? " (" : "",
        shown->weight ? label_share(shown->weight, weight).text : "", shown->weight ? ")" : "",
        shown->advice);
    labels_draw_note(canvas, area, ROLE_WARNING, text);
}

/* False where a query was given up. */
static bool draw_tab(View *view, Canvas *canvas, Rect area)
{
    Window *window = view->state;
    const TabClass *tab = tabs[window->tab];
    if (!tab_has(window->tab, TAB_NEEDS_NO_SAMPLES) &&
        labels_draw_no_samples(canvas, area, &window->sums))
        return window->sums.ready;
    if (!prepare(view))
        return false;
    if (!tab_has(window->tab, TAB_NEEDS_NO_SAMPLES))
        draw_missing_names(window, canvas, &area);
    const uint32_t give_ups = window->app->give_ups;
    tab->draw(window->states[window->tab], &window->drill, canvas, area);
    return came_through(window, give_ups);
}

static void draw(View *view, App *app, Rect area)
{
    Window *window = view->state;
    Canvas *canvas = &app->canvas;
    sum(view, app);
    Rect line = rect_take_top(&area, 1);
    draw_trail(window, app, line);
    Rect totals = rect_take_top(&area, 1);
    rect_take_left(&totals, 1);
    labels_draw_totals(canvas, &totals, &window->sums);
    labels_draw_context(canvas, &area, &window->sums);
    draw_tabs(window, canvas, rect_take_top(&area, 1));
    window->waiting = !draw_tab(view, canvas, area);
    if (window->waiting)
        labels_draw_reading(canvas, area);
}

static bool is_waiting(const View *view)
{
    return ((const Window *)view->state)->waiting;
}

static void switch_tab(View *view, size_t tab)
{
    Window *window = view->state;
    if (prepare(view) && !tab_has(window->tab, TAB_KEEPS_FUNCTION)) {
        Filter filter = FILTER_NONE;
        const Subject subject = tabs[window->tab]->subject(window->states[window->tab], &filter);
        remember_function(window, subject.function, &filter);
        g_free(subject.name);
    }
    if (tab_has(tab, TAB_CLEARS_SEARCH) && tab != window->tab)
        g_string_truncate(view->search, 0);
    window->tab = tab;
    window->arriving = true;
    window->opening = REQUEST_NONE;
    window->loaded[tab] = false;
}

/* Enter, or the key for the timeline or for data. */
static void follow_subject(View *view, App *app, Request request)
{
    Window *window = view->state;
    Filter filter = window->scope.filter;
    const Subject subject = tabs[window->tab]->subject(window->states[window->tab], &filter);
    g_autofree char *name = subject.name;
    if (name == NULL)
        return;
    Scope narrow = scope_narrow(&window->scope, &filter, name);
    narrow.profile = subject.profile != NULL ? g_intern_string(subject.profile) : narrow.profile;
    if (subject.profile != NULL && app->profile != NULL)
        app->profile = narrow.profile;
    if (request == REQUEST_TIMELINE) {
        if (subject.profile == NULL)
            narrow.profile = g_intern_string(window->sums.name);
        charts_show_samples(&app->charts, &narrow, name);
        app_return_to_charts(app);
    } else if (request == REQUEST_DATA) {
        push(app, &narrow, window->group, REQUEST_DATA);
    } else if (subject.function != NULL) {
        const bool in_code = filter.line != NULL || filter.code_end != 0;
        const View *next =
            push(app, &window->scope, window->group, in_code ? REQUEST_SOURCE : REQUEST_CALLERS);
        remember_function(next->state, subject.function, &filter);
    } else {
        push(app, &narrow, subject.next_group, REQUEST_ENTER);
    }
}

static bool request(View *view, App *app, Request request)
{
    Window *window = view->state;
    if (request == REQUEST_NEXT_TAB || request == REQUEST_PREVIOUS_TAB) {
        switch_tab(view, neighbour_tab(window, request == REQUEST_NEXT_TAB ? 1 : TAB_COUNT - 1));
        return true;
    }
    if (request == REQUEST_DIFF) {
        diff_open(app, &window->scope);
        return true;
    }
    if (request == REQUEST_WRITE) {
        saver_ask(app, window->scope.window);
        return true;
    }
    if (tab_opened_by(request) < TAB_COUNT) {
        switch_tab(view, tab_opened_by(request));
        window->opening = request;
        return true;
    }
    if (!prepare(view))
        return false;
    const uint32_t give_ups = app->give_ups;
    if (tabs[window->tab]->request(window->states[window->tab], &window->drill, request)) {
        /* The tab may have closed the window. */
        if (app_view(app) == view)
            came_through(window, give_ups);
        return true;
    }
    if (request != REQUEST_ENTER && request != REQUEST_TIMELINE && request != REQUEST_DATA)
        return false;
    follow_subject(view, app, request);
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    Window *window = view->state;
    const size_t clicked = titles_clicked(window->titles, TAB_COUNT, mouse);
    if (clicked < TAB_COUNT)
        switch_tab(view, clicked);
    if (prepare(view) && tabs[window->tab]->mouse(window->states[window->tab], mouse))
        request(view, app, REQUEST_ENTER);
}

static void searched(View *view, App *app)
{
    Window *window = view->state;
    if (tabs[window->tab]->searched == NULL || !prepare(view))
        return;
    const uint32_t give_ups = app->give_ups;
    tabs[window->tab]->searched(window->states[window->tab], &window->drill);
    came_through(window, give_ups);
}

static const Hint *hints(const View *view, G_GNUC_UNUSED const App *app)
{
    const Window *window = view->state;
    const TabClass *tab = tabs[window->tab];
    return tab->hints != NULL ? tab->hints : tab->changing_hints(window->states[window->tab]);
}

static const ViewClass window_view = {
    .state_bytes = sizeof(Window),
    .close = close_window,
    .draw = draw,
    .is_waiting = is_waiting,
    .request = request,
    .mouse = mouse,
    .searched = searched,
    .hints = hints,
};

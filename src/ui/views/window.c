#include "window.h"

#include "../tabs/tab.h"
#include "../widgets/captions.h"
#include "../widgets/titles.h"
#include "diff.h"
#include "drilltop/query/data.h"

/* Each open window holds a tally, so a long chain of drill-downs closes its oldest windows. */
#define MAX_OPEN_VIEWS 12

static const TabClass *const tabs[] = {
    &hotspots_tab, &top_down_tab, &bottom_up_tab, &callers_tab,   &flame_tab, &source_tab,
    &loops_tab,    &memory_tab,   &heap_tab,      &processes_tab, &cpus_tab,
};

#define TAB_COUNT G_N_ELEMENTS(tabs)

typedef struct {
    Scope scope;
    CachedTally cached;
    GroupBy group;
    /* The function that the user last came from, interned; or NULL. */
    const char *function;
    const char *module;
    const char *line; /* and the place in it */
    uint64_t address;
    bool arriving;
    Request opening;         /* the request that opened the tab, passed on once it is loaded */
    bool needs_data_profile; /* the profile has yet to be chosen as one with addresses */
    App *app;
    size_t tab;
    void *states[TAB_COUNT];
    bool loaded[TAB_COUNT];
    Rect titles[TAB_COUNT];
    TabContext context;
} WindowView;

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

static bool is_offered(const WindowView *window, size_t tab)
{
    return tab == window->tab || tabs[tab]->applies == NULL || tabs[tab]->applies(window->app);
}

static size_t neighbour_tab(const WindowView *window, size_t step)
{
    size_t tab = (window->tab + step) % TAB_COUNT;
    while (!is_offered(window, tab))
        tab = (tab + step) % TAB_COUNT;
    return tab;
}

static const Function *find_function(const WindowView *window)
{
    const Tally *tally = window->cached.tally;
    const Function *function = window->function != NULL
                                   ? tally_find_function(tally, window->function, window->module)
                                   : NULL;
    if (function != NULL || !tab_has(window->tab, TAB_NEEDS_FUNCTION))
        return function;
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
    return rows->len > 0 ? g_array_index(rows, Hotspot, 0).function : NULL;
}

/*
 * Marks the tab as loaded, and returns true, unless a query was interrupted since `interruptions`.
 */
static bool note_if_loaded(WindowView *window, uint32_t interruptions)
{
    window->loaded[window->tab] = window->app->interruptions == interruptions;
    return window->loaded[window->tab];
}

/* Loads the tab if need be. False where it has no samples, or a query was interrupted. */
static bool prepare(View *view)
{
    WindowView *window = view->state;
    const TabClass *tab = tabs[window->tab];
    const bool sampled = cached_tally_has_samples(&window->cached);
    if (!window->cached.ready || (!sampled && !tab_has(window->tab, TAB_NEEDS_NO_SAMPLES)))
        return false;
    window->context.search = view->search->str;
    if (window->loaded[window->tab])
        return true;
    window->context = (TabContext){
        .tally = window->cached.tally,
        .profile = window->cached.profile,
        .search = view->search->str,
        .group = window->group,
        .function = sampled ? find_function(window) : NULL,
        .store = window->app->store,
        .scope = &window->cached.scope,
        .query = scope_query(&window->cached.scope, window->app->store),
        .line = window->line,
        .address = window->address,
        .arriving = window->arriving,
        .app = window->app,
    };
    const uint32_t interruptions = window->app->interruptions;
    tab->load(window->states[window->tab], &window->context);
    if (!note_if_loaded(window, interruptions))
        return false;
    if (window->opening != REQUEST_NONE)
        tab->request(window->states[window->tab], &window->context, window->opening);
    window->arriving = false;
    window->opening = REQUEST_NONE;
    return true;
}

/* Switches to a profile that has data addresses for the same code, if this one has none. */
static void choose_data_profile(WindowView *window, App *app)
{
    const Query query = scope_query(&window->scope, app->store);
    const Profile *profile = data_choose_profile(app->store, &query);
    window->needs_data_profile = store_interrupted(app->store);
    if (window->needs_data_profile || profile == NULL || profile == query.profile)
        return;
    window->scope.profile = g_intern_string(profile->name);
    app->profile = app->profile != NULL ? window->scope.profile : NULL;
}

static void sum(View *view, App *app)
{
    WindowView *window = view->state;
    if (window->needs_data_profile)
        choose_data_profile(window, app);
    if (!window->needs_data_profile && app_update_tally(app, &window->cached, &window->scope))
        memset(window->loaded, 0, sizeof window->loaded);
}

/* `filter` has been narrowed to the function, or to a place in it. */
static void remember_function(WindowView *window, const Function *function, const Filter *filter)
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
    WindowView *window = view->state;
    *window = (WindowView){
        .scope = *scope,
        .group = group,
        .tab = request == REQUEST_ENTER
                   ? 0
                   : tab_opened_by(request == REQUEST_DATA ? REQUEST_MEMORY : request),
        .opening = tab_opened_by(request) < TAB_COUNT ? request : REQUEST_NONE,
        .needs_data_profile = request == REQUEST_DATA,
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
    WindowView *window = view->state;
    for (size_t i = 0; i < TAB_COUNT; i++) {
        tabs[i]->clear(window->states[i]);
        g_free(window->states[i]);
    }
    cached_tally_clear(&window->cached);
}

static void draw_trail(const WindowView *window, App *app, Rect line)
{
    Canvas *canvas = &app->canvas;
    rect_take_left(&line, 1);
    caption_draw_window(canvas, &line, app->store, window->scope.window);
    g_auto(GStrv) steps =
        g_strsplit(window->scope.trail != NULL ? window->scope.trail : "", "\n", 0);
    for (guint i = 1; i < g_strv_length(steps); i++) {
        canvas_symbols(canvas, &line, ROLE_FAINT, " › ");
        canvas_text(canvas, &line, ROLE_ACCENT, steps[i]);
    }
}

static void draw_tabs(WindowView *window, Canvas *canvas, Rect line)
{
    const char *titles[TAB_COUNT];
    for (size_t i = 0; i < TAB_COUNT; i++)
        titles[i] = is_offered(window, i) ? tabs[i]->title : NULL;
    titles_draw_tabs(canvas, &line, titles, TAB_COUNT, window->tab, window->titles);
}

/* For the module of the function that the user is on, or else for the one that lacks most. */
static void draw_missing_names(const WindowView *window, Canvas *canvas, Rect *area)
{
    const Tally *tally = window->cached.tally;
    const uint64_t weight = tally_totals(tally)->weight;
    Filter unused = FILTER_NONE;
    const TabItem chosen_item =
        tabs[window->tab]->chosen_item(window->states[window->tab], &unused);
    g_free(chosen_item.name);
    const MissingNames *shown = tally_missing_names(tally, 0);
    if (shown != NULL &&
        (shown->weight < weight / 100 || !tab_has(window->tab, TAB_WARNS_OF_MISSING_NAMES)))
        shown = NULL;
    const MissingNames *missing = NULL;
    for (uint32_t i = 0; chosen_item.function && (missing = tally_missing_names(tally, i)); i++)
        if (strcmp(missing->module, chosen_item.function->module) == 0 &&
            g_str_has_prefix(chosen_item.function->name, missing->module))
            shown = missing;
    if (shown == NULL)
        return;
    g_autofree char *text = g_strdup_printf(
        "Names are missing in %s%s%s%s: %s", shown->module, shown->weight ? " (" : "",
        shown->weight ? caption_share(shown->weight, weight).text : "", shown->weight ? ")" : "",
        shown->advice);
    caption_draw_note(canvas, area, ROLE_WARNING, text);
}

/* False where a query was interrupted. */
static bool draw_tab(View *view, Canvas *canvas, Rect area)
{
    WindowView *window = view->state;
    const TabClass *tab = tabs[window->tab];
    if (!tab_has(window->tab, TAB_NEEDS_NO_SAMPLES) &&
        caption_draw_no_samples(canvas, area, &window->cached))
        return window->cached.ready;
    if (!prepare(view))
        return false;
    if (!tab_has(window->tab, TAB_NEEDS_NO_SAMPLES))
        draw_missing_names(window, canvas, &area);
    const uint32_t interruptions = window->app->interruptions;
    tab->draw(window->states[window->tab], &window->context, canvas, area);
    return note_if_loaded(window, interruptions);
}

static void draw(View *view, App *app, Rect area)
{
    WindowView *window = view->state;
    Canvas *canvas = &app->canvas;
    sum(view, app);
    Rect line = rect_take_top(&area, 1);
    draw_trail(window, app, line);
    Rect totals = rect_take_line(&area);
    caption_draw_totals(canvas, &totals, &window->cached);
    caption_draw_context(canvas, &area, &window->cached);
    draw_tabs(window, canvas, rect_take_top(&area, 1));
    app->waiting = !draw_tab(view, canvas, area);
    if (app->waiting)
        caption_draw_reading(canvas, area);
}

static void switch_tab(View *view, size_t tab)
{
    WindowView *window = view->state;
    if (prepare(view) && !tab_has(window->tab, TAB_KEEPS_FUNCTION)) {
        Filter filter = FILTER_NONE;
        const TabItem chosen_item =
            tabs[window->tab]->chosen_item(window->states[window->tab], &filter);
        remember_function(window, chosen_item.function, &filter);
        g_free(chosen_item.name);
    }
    if (tab_has(tab, TAB_CLEARS_SEARCH) && tab != window->tab)
        g_string_truncate(view->search, 0);
    window->tab = tab;
    window->arriving = true;
    window->opening = REQUEST_NONE;
    window->loaded[tab] = false;
}

/* Acts on the chosen item: opens it, charts it, or shows the data that it touched. */
static void follow_item(View *view, App *app, Request request)
{
    WindowView *window = view->state;
    Filter filter = window->scope.filter;
    const TabItem chosen_item =
        tabs[window->tab]->chosen_item(window->states[window->tab], &filter);
    g_autofree char *name = chosen_item.name;
    if (name == NULL)
        return;
    Scope narrow = scope_narrow(&window->scope, &filter, name);
    narrow.profile =
        chosen_item.profile != NULL ? g_intern_string(chosen_item.profile) : narrow.profile;
    if (chosen_item.profile != NULL && app->profile != NULL)
        app->profile = narrow.profile;
    if (request == REQUEST_TIMELINE) {
        if (chosen_item.profile == NULL)
            narrow.profile = g_intern_string(window->cached.name);
        charts_show_samples(&app->charts, &narrow, name);
        app_return_to_charts(app);
    } else if (request == REQUEST_DATA) {
        push(app, &narrow, window->group, REQUEST_DATA);
    } else if (chosen_item.function != NULL) {
        const bool in_code = filter.line != NULL || filter.code_end != 0;
        const View *next =
            push(app, &window->scope, window->group, in_code ? REQUEST_SOURCE : REQUEST_CALLERS);
        remember_function(next->state, chosen_item.function, &filter);
    } else {
        push(app, &narrow, chosen_item.next_group, REQUEST_ENTER);
    }
}

static bool request(View *view, App *app, Request request)
{
    WindowView *window = view->state;
    if (request == REQUEST_NEXT_TAB || request == REQUEST_PREVIOUS_TAB) {
        switch_tab(view, neighbour_tab(window, request == REQUEST_NEXT_TAB ? 1 : TAB_COUNT - 1));
        return true;
    }
    if (request == REQUEST_DIFF) {
        diff_open(app, &window->scope);
        return true;
    }
    if (request == REQUEST_WRITE) {
        save_job_ask(app, window->scope.window);
        return true;
    }
    if (tab_opened_by(request) < TAB_COUNT) {
        switch_tab(view, tab_opened_by(request));
        window->opening = request;
        return true;
    }
    if (!prepare(view))
        return false;
    const uint32_t interruptions = app->interruptions;
    if (tabs[window->tab]->request(window->states[window->tab], &window->context, request)) {
        /* The tab may have closed the window. */
        if (app_view(app) == view)
            note_if_loaded(window, interruptions);
        return true;
    }
    if (request != REQUEST_ENTER && request != REQUEST_TIMELINE && request != REQUEST_DATA)
        return false;
    follow_item(view, app, request);
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    WindowView *window = view->state;
    const size_t clicked = titles_clicked(window->titles, TAB_COUNT, mouse);
    if (clicked < TAB_COUNT)
        switch_tab(view, clicked);
    if (prepare(view) && tabs[window->tab]->mouse(window->states[window->tab], mouse))
        request(view, app, REQUEST_ENTER);
}

static void searched(View *view, App *app)
{
    WindowView *window = view->state;
    if (tabs[window->tab]->searched == NULL || !prepare(view))
        return;
    const uint32_t interruptions = app->interruptions;
    tabs[window->tab]->searched(window->states[window->tab], &window->context);
    note_if_loaded(window, interruptions);
}

static const Hint *hints(const View *view, G_GNUC_UNUSED const App *app)
{
    const WindowView *window = view->state;
    const TabClass *tab = tabs[window->tab];
    return tab->hints != NULL ? tab->hints : tab->changing_hints(window->states[window->tab]);
}

static const ViewClass window_view = {
    .state_bytes = sizeof(WindowView),
    .close = close_window,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .searched = searched,
    .changing_hints = hints,
};

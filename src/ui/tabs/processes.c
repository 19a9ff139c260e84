/* Who used what in the window. It rests on sweeps, so it works where nothing was sampled. */
#include "../app.h"
#include "../widgets/labels.h"
#include "../widgets/process_table.h"
#include "tab.h"

#define DETAIL_MAX_LINES 4

typedef struct {
    ProcessSums sums;
    bool by_cgroup;
    ProcessKey key;
    List list;
    char *chosen; /* the name of the row that the user is on; NULL keeps to the top */
} Processes;

static const ProcessRow *row_at(const Processes *tab, guint index)
{
    const GArray *rows = tab->sums.table->rows;
    return index < rows->len ? &g_array_index(rows, ProcessRow, index) : NULL;
}

static void note_choice(Processes *tab)
{
    const ProcessRow *row = row_at(tab, tab->list.chosen);
    g_free(tab->chosen);
    tab->chosen =
        row != NULL && tab->list.chosen > 0 ? process_row_name(tab->sums.table, row) : NULL;
}

static bool row_matches(const ProcessRow *row, const char *name, const char *search)
{
    const char *const texts[] = {name, row->task.command, row->task.user, row->unit,
                                 row->task.cgroup};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (label_matches(texts[i], search))
            return true;
    return search[0] == '\0';
}

static void update(Processes *tab, const Drill *drill)
{
    if (!process_sums_update(&tab->sums, drill->store, drill->query.window, &drill->query.filter,
                             tab->by_cgroup, tab->key, drill->app->now_ns))
        return;
    GArray *rows = tab->sums.table->rows;
    guint kept = 0;
    tab->list.chosen = 0;
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *name = process_row_name(tab->sums.table, row_at(tab, i));
        if (!row_matches(row_at(tab, i), name, drill->search))
            continue;
        if (g_strcmp0(name, tab->chosen) == 0)
            tab->list.chosen = kept;
        g_array_index(rows, ProcessRow, kept++) = *row_at(tab, i);
    }
    g_array_set_size(rows, kept);
    list_layout(&tab->list, kept, tab->list.area);
}

static void load(void *state, const Drill *drill)
{
    Processes *tab = state;
    if (tab->sums.table == NULL)
        tab->key = chart_process_key(charts_at(&drill->app->charts, drill->app->charts.focus));
    if (drill->arriving)
        process_sums_clear(&tab->sums); /* the search may have changed in another tab */
    update(tab, drill);
}

static void clear(void *state)
{
    Processes *tab = state;
    process_sums_clear(&tab->sums);
    g_clear_pointer(&tab->chosen, g_free);
}

static void start_over(void *state, const Drill *drill)
{
    clear(state);
    update(state, drill);
}

static char *describe(const Processes *tab, const Store *store, const ProcessRow *row)
{
    const Task *task = &row->task;
    GString *text = g_string_new(NULL);
    if (row->usage.threads > 0)
        g_string_printf(text, "%u thread%s", row->usage.threads, row->usage.threads > 1 ? "s" : "");
    if (task->pid != 0)
        g_string_append_printf(text, ", started %s",
                               label_date(store, task->start_ns, "%F %T").text);
    if (task->pid != 0 && (row->usage.flags & USAGE_EXITED) != 0)
        g_string_append_printf(text, ", exited %s",
                               label_clock(store, row->usage.range.to_ns, NS_PER_S / 2).text);
    const char *const names[] = {task->user, row->unit, task->cgroup};
    const char *const leads[] = {"user ", "", "cgroup "};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i][0] != '\0')
            g_string_append_printf(text, "%s%s%s", text->len > 0 ? ", " : "", leads[i], names[i]);
    if ((row->usage.flags & USAGE_NO_IO) != 0)
        g_string_append_printf(text, "; %s disk I/O takes root", tab->by_cgroup ? "some" : "its");
    return g_string_free(text, false);
}

/* What the row has no room for. */
static void draw_detail(const Processes *tab, const Drill *drill, Canvas *canvas, Rect area)
{
    const ProcessRow *row = row_at(tab, tab->list.chosen);
    Rect line = rect_take_top(&area, 1);
    canvas_fill(canvas, line, ROLE_LINE, U'─');
    rect_take_left(&line, 1);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    process_table_draw_count(canvas, &line, tab->sums.table);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    if (row == NULL)
        return;
    rect_take_left(&area, 1);
    g_autofree char *facts = describe(tab, drill->store, row);
    canvas_paragraph(canvas, &area, ROLE_FAINT, facts);
    canvas_paragraph(canvas, &area, ROLE_TEXT, row->task.command);
}

static bool applies(const Store *store)
{
    return store_usage_end_ns(store) != 0;
}

static void draw(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    Processes *tab = state;
    update(tab, drill);
    const Rect detail = rect_take_bottom(&area, MIN(DETAIL_MAX_LINES, area.height / 4));
    process_table_draw(canvas, area, &tab->sums, &tab->list);
    draw_detail(tab, drill, canvas, detail);
    rect_take_top(&area, 2);
    if (!applies(drill->store))
        canvas_text(canvas, &area, ROLE_FAINT, "   This recording has no process table.");
    else if (tab->sums.table->rows->len == 0 && drill->search[0] != '\0')
        canvas_printf(canvas, &area, ROLE_FAINT, "   Nothing matches '%s'.", drill->search);
}

static Subject subject(const void *state, Filter *filter)
{
    const Processes *tab = state;
    const ProcessRow *row = row_at(tab, tab->list.chosen);
    if (row == NULL)
        return (Subject){0};
    process_narrow(tab->sums.table, row, filter);
    return (Subject){.name = process_row_name(tab->sums.table, row),
                     .next_group = tab->by_cgroup ? GROUP_PROCESS : GROUP_FUNCTION};
}

/* Closes the window, and with it the tab. */
static void pin(const Processes *tab, App *app)
{
    Filter filter = FILTER_NONE;
    g_autofree char *name = subject(tab, &filter).name;
    if (name == NULL)
        return;
    const Scope scope = scope_narrow(&(Scope){0}, &filter, name);
    charts_show_process(&app->charts, &scope, tab->key, name);
    app_return_to_charts(app);
}

static bool request(void *state, const Drill *drill, Request request)
{
    Processes *tab = state;
    if (list_request(&tab->list, request)) {
        note_choice(tab);
        return true;
    }
    if (request == REQUEST_TIMELINE) {
        pin(tab, drill->app);
        return true;
    }
    if (request == REQUEST_GROUP)
        tab->by_cgroup = !tab->by_cgroup;
    else if (request == REQUEST_SORT)
        tab->key = (tab->key + 1) % PROCESS_KEY_COUNT;
    else
        return false;
    g_clear_pointer(&tab->chosen, g_free);
    update(tab, drill);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    Processes *tab = state;
    const bool again = list_mouse(&tab->list, mouse);
    note_choice(tab);
    return again;
}

static const Hint hints[] = {
    {.label = "narrow", REQUEST_ENTER},
    {.label = "sort", REQUEST_SORT},
    {.label = "group", REQUEST_GROUP},
    {.label = "search", REQUEST_SEARCH},
    {.label = "chart", REQUEST_TIMELINE},
    {.label = "back", REQUEST_BACK},
    {.label = "view", REQUEST_NEXT_TAB},
    {.label = "write", REQUEST_WRITE},
    {0},
};

const TabClass processes_tab = {
    .title = "Processes",
    .opened_by = REQUEST_PROCESSES,
    .applies = applies,
    .needs_no_samples = true,
    .state_bytes = sizeof(Processes),
    .hints = hints,
    .load = load,
    .searched = start_over,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .subject = subject,
};

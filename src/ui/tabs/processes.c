/* Who used what in the window. It rests on sweeps, so it works where nothing was sampled. */
#include "../app.h"
#include "../widgets/labels.h"
#include "../widgets/picker.h"
#include "../widgets/process_table.h"
#include "tab.h"

#define DETAIL_MAX_LINES 4

typedef struct {
    ProcessSums sums;
    bool by_cgroup;
    ProcessKey key;
    Picker picker;
    bool begun;
} Processes;

static char *row_text(const void *data, const void *table)
{
    const ProcessRow *row = data;
    g_autofree char *name = process_row_name(table, row);
    return g_strjoin("\n", name, row->task.command, row->task.user, row->unit, row->task.cgroup,
                     NULL);
}

static void list_rows(Processes *tab, const char *search)
{
    picker_clear(&tab->picker);
    if (tab->sums.table != NULL)
        picker_fill(&tab->picker, tab->sums.table->rows, search, row_text, tab->sums.table);
}

static bool update(Processes *tab, const Drill *drill)
{
    return process_sums_update(&tab->sums, drill->store, drill->scope, tab->by_cgroup, tab->key,
                               drill->app->now_ns);
}

static void load(void *state, const Drill *drill)
{
    Processes *tab = state;
    if (!tab->begun) {
        tab->key = chart_process_key(charts_at(&drill->app->charts, drill->app->charts.focus));
        tab->by_cgroup = drill->group == GROUP_CGROUP;
        tab->begun = true;
    }
    update(tab, drill);
    list_rows(tab, drill->search);
}

static void clear(void *state)
{
    Processes *tab = state;
    picker_clear(&tab->picker);
    process_sums_clear(&tab->sums);
}

static void start_over(void *state, const Drill *drill)
{
    picker_rewind(&((Processes *)state)->picker);
    load(state, drill);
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
    const ProcessRow *row = picker_chosen(&tab->picker);
    Rect line = rect_take_top(&area, 1);
    canvas_fill(canvas, line, ROLE_LINE, U'─');
    rect_take_left(&line, 1);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    process_table_draw_count(canvas, &line, tab->sums.table, tab->picker.rows);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    if (row == NULL)
        return;
    rect_take_left(&area, 1);
    g_autofree char *facts = describe(tab, drill->store, row);
    canvas_paragraph(canvas, &area, ROLE_FAINT, facts);
    g_autofree char *command =
        g_strconcat((row->usage.flags & USAGE_OLD_COMMAND) != 0 ? OLD_COMMAND_MARK : "",
                    row->task.command, NULL);
    canvas_paragraph(canvas, &area, ROLE_TEXT, command);
}

static bool applies(const App *app)
{
    return store_usage_end_ns(app->store) != 0;
}

static void draw(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    Processes *tab = state;
    if (update(tab, drill))
        list_rows(tab, drill->search);
    if (tab->sums.table == NULL)
        return;
    const Rect detail = rect_take_bottom(&area, MIN(DETAIL_MAX_LINES, area.height / 4));
    process_table_draw(canvas, area, &tab->sums, tab->picker.rows, &tab->picker.list);
    draw_detail(tab, drill, canvas, detail);
    picker_draw_no_match(&tab->picker, canvas, area, drill->search);
    rect_take_top(&area, 2);
    if (!applies(drill->app))
        canvas_text(canvas, &area, ROLE_FAINT, "   This recording has no process table.");
}

static Subject subject(const void *state, Filter *filter)
{
    const Processes *tab = state;
    const ProcessRow *row = picker_chosen(&tab->picker);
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
    if (request == REQUEST_TIMELINE) {
        pin(tab, drill->app);
        return true;
    }
    if (request == REQUEST_GROUP)
        tab->by_cgroup = !tab->by_cgroup;
    else if (request == REQUEST_SORT)
        tab->key = (tab->key + 1) % PROCESS_KEY_COUNT;
    else
        return picker_request(&tab->picker, request);
    start_over(tab, drill);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((Processes *)state)->picker, mouse);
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
    .flags = TAB_NEEDS_NO_SAMPLES,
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

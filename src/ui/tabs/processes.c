/* Who used what in the window. It comes from scans of /proc, so it needs no samples. */
#include "../app/app.h"
#include "../widgets/captions.h"
#include "../widgets/picker.h"
#include "../widgets/process_table.h"
#include "tab.h"

#define DETAIL_MAX_LINES 4

typedef struct {
    CachedProcesses cached;
    bool by_cgroup;
    ProcessKey key;
    Picker picker;
    bool begun;
} ProcessesTab;

static char *row_text(const void *data, const void *table)
{
    const ProcessRow *row = data;
    g_autofree char *name = process_row_name(table, row);
    return g_strjoin("\n", name, row->task.command, row->task.user, row->unit, row->task.cgroup,
                     NULL);
}

static void list_rows(ProcessesTab *tab, const char *search)
{
    picker_clear(&tab->picker);
    if (tab->cached.table != NULL)
        picker_fill(&tab->picker, tab->cached.table->rows, search, row_text, tab->cached.table);
}

static bool update(ProcessesTab *tab, const TabContext *context)
{
    return cached_processes_update(&tab->cached, context->store, context->scope, tab->by_cgroup,
                                   tab->key, context->app->now_ns);
}

static void load(void *state, const TabContext *context)
{
    ProcessesTab *tab = state;
    if (!tab->begun) {
        tab->key = chart_process_key(charts_at(&context->app->charts, context->app->charts.focus));
        tab->by_cgroup = context->group == GROUP_CGROUP;
        tab->begun = true;
    }
    update(tab, context);
    list_rows(tab, context->search);
}

static void clear(void *state)
{
    ProcessesTab *tab = state;
    picker_clear(&tab->picker);
    cached_processes_clear(&tab->cached);
}

static void start_over(void *state, const TabContext *context)
{
    picker_rewind(&((ProcessesTab *)state)->picker);
    load(state, context);
}

static char *describe(const ProcessesTab *tab, const Store *store, const ProcessRow *row)
{
    const Task *task = &row->task;
    GString *text = g_string_new(NULL);
    if (row->usage.threads > 0)
        g_string_printf(text, "%u thread%s", row->usage.threads, row->usage.threads > 1 ? "s" : "");
    if (task->pid != 0)
        g_string_append_printf(text, ", started %s",
                               caption_date(store, task->start_ns, "%F %T").text);
    if (task->pid != 0 && (row->usage.flags & USAGE_EXITED) != 0)
        g_string_append_printf(text, ", exited %s",
                               caption_clock(store, row->usage.range.to_ns, NS_PER_S / 2).text);
    const char *const names[] = {task->user, row->unit, task->cgroup};
    const char *const leads[] = {"user ", "", "cgroup "};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i][0] != '\0')
            g_string_append_printf(text, "%s%s%s", text->len > 0 ? ", " : "", leads[i], names[i]);
    if ((row->usage.flags & USAGE_NO_IO) != 0)
        g_string_append_printf(text, "; %s disk I/O takes root", tab->by_cgroup ? "some" : "its");
    return g_string_free(text, false);
}

/* Below the table, the details of the chosen row. */
static void draw_detail(const ProcessesTab *tab, const TabContext *context, Canvas *canvas,
                        Rect area)
{
    const ProcessRow *row = picker_chosen(&tab->picker);
    Rect line = rect_take_top(&area, 1);
    canvas_fill(canvas, line, ROLE_LINE, U'─');
    rect_take_left(&line, 1);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    process_table_draw_count(canvas, &line, tab->cached.table, tab->picker.rows);
    canvas_text(canvas, &line, ROLE_TEXT, " ");
    if (row == NULL)
        return;
    rect_take_left(&area, 1);
    g_autofree char *facts = describe(tab, context->store, row);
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

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    ProcessesTab *tab = state;
    if (update(tab, context))
        list_rows(tab, context->search);
    if (tab->cached.table == NULL)
        return;
    const Rect detail = rect_take_bottom(&area, MIN(DETAIL_MAX_LINES, area.height / 4));
    process_table_draw(canvas, area, &tab->cached, tab->picker.rows, &tab->picker.list);
    draw_detail(tab, context, canvas, detail);
    picker_draw_no_match(&tab->picker, canvas, area, context->search);
    rect_take_top(&area, 2);
    if (!applies(context->app))
        canvas_text(canvas, &area, ROLE_FAINT, "   This recording has no process table.");
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const ProcessesTab *tab = state;
    const ProcessRow *row = picker_chosen(&tab->picker);
    if (row == NULL)
        return (TabItem){0};
    process_narrow(tab->cached.table, row, filter);
    return (TabItem){.name = process_row_name(tab->cached.table, row),
                     .next_group = tab->by_cgroup ? GROUP_PROCESS : GROUP_FUNCTION};
}

/* Closes the window, and with it the tab. */
static void pin(const ProcessesTab *tab, App *app)
{
    Filter filter = FILTER_NONE;
    g_autofree char *name = chosen_item(tab, &filter).name;
    if (name == NULL)
        return;
    const Scope scope = scope_narrow(&(Scope){0}, &filter, name);
    charts_show_process(&app->charts, &scope, tab->key, name);
    app_return_to_charts(app);
}

static bool request(void *state, const TabContext *context, Request request)
{
    ProcessesTab *tab = state;
    if (request == REQUEST_TIMELINE) {
        pin(tab, context->app);
        return true;
    }
    if (request == REQUEST_GROUP)
        tab->by_cgroup = !tab->by_cgroup;
    else if (request == REQUEST_SORT)
        tab->key = (tab->key + 1) % PROCESS_KEY_COUNT;
    else
        return picker_request(&tab->picker, request);
    start_over(tab, context);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((ProcessesTab *)state)->picker, mouse);
}

static const Hint hints[] = {{REQUEST_ENTER, "narrow"},
                             {REQUEST_SORT},
                             {REQUEST_GROUP},
                             {REQUEST_SEARCH},
                             {REQUEST_TIMELINE, "chart"},
                             {REQUEST_BACK},
                             {REQUEST_NEXT_TAB},
                             {REQUEST_WRITE},
                             {0}};

const TabClass processes_tab = {
    .title = "Processes",
    .opened_by = REQUEST_PROCESSES,
    .applies = applies,
    .flags = TAB_NEEDS_NO_SAMPLES,
    .state_bytes = sizeof(ProcessesTab),
    .hints = hints,
    .load = load,
    .searched = start_over,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

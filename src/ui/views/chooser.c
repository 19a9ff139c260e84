/* Every metric, to search and to show or hide. */
#include "../app/app.h"
#include "../widgets/captions.h"
#include "../widgets/list.h"
#include "drilltop/query/range.h"

typedef struct {
    GPtrArray *names;      /* of the rows that match */
    uint64_t metrics_seen; /* for store_first_new_metric() */
    RowList list;
} ChooserView;

/* Each word has to be in the name or the title. */
static bool matches(char *const *words, const char *name, const char *title)
{
    for (; *words != NULL; words++)
        if (**words != '\0' && !search_matches(name, *words) && !search_matches(title, *words))
            return false;
    return true;
}

/* Totals come before the many metrics of single CPUs, disks and interfaces. */
static int by_name(const void *a, const void *b)
{
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    const int left_is_part = strchr(left, '.') != strrchr(left, '.');
    const int right_is_part = strchr(right, '.') != strrchr(right, '.');
    return left_is_part != right_is_part ? left_is_part - right_is_part : strverscmp(left, right);
}

static void list_metrics(View *view, App *app)
{
    ChooserView *chooser = view->state;
    g_auto(GStrv) words = g_strsplit(view->search->str, " ", 0);
    g_ptr_array_set_size(chooser->names, 0);
    if (app->charts.cores->len > 0 && matches(words, CORES_CHART, CORES_TITLE))
        g_ptr_array_add(chooser->names, g_strdup(CORES_CHART));
    const Metric *metric = NULL;
    for (uint32_t i = 0; (metric = store_metric(app->store, i)) != NULL; i++)
        if (matches(words, metric->name, metric->title))
            g_ptr_array_add(chooser->names, g_strdup(metric->name));
    store_first_new_metric(app->store, &chooser->metrics_seen);
    g_ptr_array_sort(chooser->names, by_name);
    list_layout(&chooser->list, chooser->names->len, chooser->list.area);
}

static void open_chooser(View *view, App *app)
{
    ((ChooserView *)view->state)->names = g_ptr_array_new_with_free_func(g_free);
    list_metrics(view, app);
}

static void close_chooser(View *view)
{
    g_ptr_array_unref(((ChooserView *)view->state)->names);
}

static void searched(View *view, App *app)
{
    ((ChooserView *)view->state)->list.chosen = 0;
    list_metrics(view, app);
}

static void draw_row(App *app, Rect line, const char *name)
{
    Canvas *canvas = &app->canvas;
    const Metric *metric = store_find_metric(app->store, name);
    const bool shown = charts_find(&app->charts, name) >= 0;
    const int column = MIN((line.width - 17) / 2, 48);
    canvas_text(canvas, &line, shown ? ROLE_GOOD : ROLE_FAINT, shown ? "[x] " : "[ ] ");
    canvas_column(canvas, &line, column, ROLE_TEXT,
                  metric != NULL                   ? metric->title
                  : strcmp(name, CORES_CHART) == 0 ? CORES_TITLE
                                                   : name);
    Rect place = rect_take_left(&line, column);
    canvas_name(canvas, &place, ROLE_FAINT, name);
    const TimeRange range = timeline_readout(&app->timeline);
    if (metric == NULL || range_length_ns(range) == 0)
        return;
    const Summary summary = range_summarize(app->store, name, range);
    canvas_number(canvas, &line, 11, ROLE_TEXT,
                  unit_format(metric->unit, summary.max, canvas->ascii).text);
}

static void draw(View *view, App *app, Rect area)
{
    ChooserView *chooser = view->state;
    if (store_metric(app->store, store_first_new_metric(app->store, &chooser->metrics_seen)) !=
        NULL)
        list_metrics(view, app);
    Rect line = rect_take_top(&area, 1);
    canvas_text(&app->canvas, &line, ROLE_TITLE, " Charts");
    canvas_printf(&app->canvas, &line, ROLE_FAINT, "  %u shown, %u %s", app->charts.shown->len,
                  chooser->names->len, view->search->len > 0 ? "found" : "to choose from");
    canvas_text(&app->canvas, &line, ROLE_FAINT, "; highest values at the cursor");
    list_layout(&chooser->list, chooser->names->len, area);
    for (guint i = chooser->list.top; list_line(&chooser->list, &app->canvas, i, &line); i++)
        draw_row(app, line, chooser->names->pdata[i]);
}

static bool request(View *view, App *app, Request request)
{
    ChooserView *chooser = view->state;
    if ((request != REQUEST_SELECT && request != REQUEST_ENTER) || chooser->names->len == 0)
        return list_request(&chooser->list, request);
    const char *name = chooser->names->pdata[chooser->list.chosen];
    const int place = charts_find(&app->charts, name);
    if (request == REQUEST_SELECT && place >= 0)
        charts_remove(&app->charts, (guint)place);
    else
        charts_show(&app->charts, name);
    if (request == REQUEST_ENTER)
        app_return_to_charts(app);
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    RowList *list = &((ChooserView *)view->state)->list;
    list_mouse(list, mouse);
    if (mouse->action == MOUSE_PRESS && rect_holds(list->area, mouse->x, mouse->y) &&
        list->top + (guint)(mouse->y - list->area.y) == list->chosen)
        request(view, app, REQUEST_SELECT);
}

static const Hint hints[] = {{REQUEST_SEARCH},
                             {REQUEST_SELECT, "show or hide"},
                             {REQUEST_ENTER, "go to the chart"},
                             {REQUEST_BACK},
                             {0}};

const ViewClass chooser_view = {
    .opened_by = REQUEST_CHARTS,
    .state_bytes = sizeof(ChooserView),
    .open = open_chooser,
    .close = close_chooser,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .searched = searched,
    .hints = hints,
};

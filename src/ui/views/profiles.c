/* Chooses the profile that the pane and the windows show. Row 0 leaves that to each chart. */
#include "../app/app.h"
#include "../widgets/list.h"

/* A row: a profile or, after all of those, a part of one. Past the last row, it has no name. */
typedef struct {
    const char *name;
    const char *description;
    uint32_t frequency_hz;
} ProfileChoice;

static ProfileChoice choice_at(const App *app, guint row)
{
    if (row == 0)
        return (ProfileChoice){.description = "the one that explains the chart"};
    Query query = {0};
    if (!query_select_index(&query, app->store, row - 1))
        return (ProfileChoice){0};
    return (ProfileChoice){query_name(&query), query_description(&query),
                           query.part == NULL ? query.profile->frequency_hz : 0};
}

static guint count_profiles(const App *app)
{
    guint count = 0;
    while (choice_at(app, count + 1).name != NULL)
        count++;
    return count;
}

static void open_profiles(View *view, App *app)
{
    RowList *list = view->state;
    list->count = count_profiles(app) + 1;
    for (guint row = 1; row < list->count; row++)
        if (g_strcmp0(choice_at(app, row).name, app->profile) == 0)
            list->chosen = row;
}

static void draw(View *view, App *app, Rect area)
{
    RowList *list = view->state;
    Canvas *canvas = &app->canvas;
    Rect line = rect_take_top(&area, 1);
    canvas_text(canvas, &line, ROLE_TITLE, " Profile");
    canvas_text(canvas, &line, ROLE_FAINT, "  start drilltop with -e EVENT to sample more");
    list_layout(list, count_profiles(app) + 1, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++) {
        const ProfileChoice choice = choice_at(app, i);
        const char *name = choice.name;
        canvas_symbols(canvas, &line, ROLE_GOOD, g_strcmp0(name, app->profile) == 0 ? "● " : "  ");
        canvas_column(canvas, &line, MIN(line.width / 3, 40), ROLE_TEXT,
                      name != NULL ? name : "automatic");
        canvas_text(canvas, &line, ROLE_FAINT, choice.description);
        if (choice.frequency_hz > 0)
            canvas_printf(canvas, &line, ROLE_FAINT, " at %u Hz", choice.frequency_hz);
    }
}

static bool request(View *view, App *app, Request request)
{
    RowList *list = view->state;
    if (request != REQUEST_ENTER && request != REQUEST_SELECT)
        return list_request(list, request);
    app->profile = g_intern_string(choice_at(app, list->chosen).name);
    app_close_view(app);
    return true;
}

static void mouse(View *view, App *app, const Mouse *mouse)
{
    if (list_mouse(view->state, mouse))
        request(view, app, REQUEST_ENTER);
}

static const Hint hints[] = {
    {REQUEST_UP, "move", REQUEST_DOWN}, {REQUEST_ENTER, "choose"}, {REQUEST_BACK}, {0}};

const ViewClass profiles_view = {
    .opened_by = REQUEST_PROFILE,
    .state_bytes = sizeof(RowList),
    .open = open_profiles,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .hints = hints,
};

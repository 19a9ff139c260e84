/* Chooses the profile that the pane and the windows show. Row 0 leaves that to each chart. */
#include "../app.h"
#include "../widgets/list.h"
#include "drilltop/model/calls.h"
#include "drilltop/model/heap.h"

/* A profile, or else a part of one; neither past the last. Parts follow all the profiles. */
typedef struct {
    const char *name;
    const char *description;
    uint32_t frequency_hz;
} Choice;

/* Any other profile is an event that the user has named, and its source says it best. */
static const char *describe(const Profile *profile)
{
    static const char *const meanings[][2] = {
        {"faults", "page faults"},
        {"blocked", "time asleep"},
        {"queued", "time runnable, but waiting for a CPU"},
        {PROFILE_HEAP_ALLOCATED, "bytes asked for"},
        {PROFILE_HEAP_ALLOCATIONS, "blocks asked for"},
        {PROFILE_HEAP_TEMPORARY, "blocks freed before the next was asked for"},
        {PROFILE_HEAP_PEAK, "bytes live at the window's peak"},
        {PROFILE_HEAP_RETAINED, "bytes from the window that outlive it"},
        {PROFILE_HEAP_LIVE, "bytes from the window that are still live"},
        {PROFILE_HEAP_LEAKED, "bytes not freed at exit"},
        {PROFILE_CALLS, "times called"},
        {PROFILE_CALLS_TIME, "time in counted calls"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (strcmp(profile->name, meanings[i][0]) == 0)
            return meanings[i][1];
    return profile->source;
}

static Choice choice_at(const App *app, guint row)
{
    if (row == 0)
        return (Choice){.description = "the one that explains the chart"};
    const Profile *profile;
    for (uint32_t i = 0; (profile = store_profile(app->store, i)) != NULL; i++)
        if (--row == 0)
            return (Choice){profile->name, describe(profile), profile->frequency_hz};
    const PartName *part;
    for (uint32_t i = 0; (part = part_name_at(i)) != NULL; i++)
        if (store_find_profile(app->store, part->profile) != NULL && --row == 0)
            return (Choice){part->name, part->description};
    return (Choice){0};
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
    List *list = view->state;
    list->count = count_profiles(app) + 1;
    for (guint i = 0; i + 1 < list->count; i++)
        if (g_strcmp0(choice_at(app, i + 1).name, app->profile) == 0)
            list->chosen = i + 1;
}

static void draw(View *view, App *app, Rect area)
{
    List *list = view->state;
    Canvas *canvas = &app->canvas;
    Rect line = rect_take_top(&area, 1);
    canvas_text(canvas, &line, ROLE_TITLE, " Profile");
    canvas_text(canvas, &line, ROLE_FAINT, "  start drilltop with -e EVENT to sample more");
    list_layout(list, count_profiles(app) + 1, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++) {
        const Choice choice = choice_at(app, i);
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
    List *list = view->state;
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

static const Hint *hints(G_GNUC_UNUSED const View *view, G_GNUC_UNUSED const App *app)
{
    static const Hint hints[] = {
        {"move", REQUEST_UP, REQUEST_DOWN},
        {.label = "choose", REQUEST_ENTER},
        {.label = "back", REQUEST_BACK},
        {0},
    };
    return hints;
}

const ViewClass profiles_view = {
    .opened_by = REQUEST_PROFILE,
    .state_bytes = sizeof(List),
    .open = open_profiles,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .hints = hints,
};

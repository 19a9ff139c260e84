/* The hottest loops and recursions, wherever they are. */
#include <inttypes.h>

#include "../widgets/labels.h"
#include "../widgets/picker.h"
#include "drilltop/query/hot_loops.h"
#include "reading.h"
#include "tab.h"

#define SHARE_COLUMNS 6
#define KIND_COLUMNS 13

typedef struct {
    const Tally *tally;
    Sites *sites;
    HotLoops *loops;
    bool by_total;
    Picker picker;
} Loops;

static char *row_text(const void *row, G_GNUC_UNUSED const void *user)
{
    g_autofree char *name = hot_loop_name(row);
    return g_strjoin("\n", name, ((const HotLoop *)row)->routine->module_name, NULL);
}

static void clear(void *state)
{
    Loops *tab = state;
    picker_clear(&tab->picker);
    g_clear_pointer(&tab->loops, hot_loops_free);
    g_clear_pointer(&tab->sites, sites_free);
}

static int by_total(const void *left, const void *right)
{
    const uint64_t a = ((const HotLoop *)left)->heat.total;
    const uint64_t b = ((const HotLoop *)right)->heat.total;
    return (a < b) - (a > b);
}

static void list_loops(void *state, const Drill *drill)
{
    Loops *tab = state;
    g_clear_pointer(&tab->loops, hot_loops_free);
    tab->loops = hot_loops_new(tab->sites, drill->app->library, drill->store);
    if (tab->by_total)
        g_array_sort(tab->loops->rows, by_total);
    picker_fill(&tab->picker, tab->loops->rows, drill->search, row_text, NULL);
}

static void load(void *state, const Drill *drill)
{
    Loops *tab = state;
    clear(tab);
    tab->tally = drill->tally;
    tab->sites = sites_new(drill->store, &drill->query);
    list_loops(tab, drill);
    if (tab->loops->pending && reading_finishes_soon(drill->app))
        list_loops(tab, drill);
}

typedef struct {
    const char *self, *total, *kind, *name, *place, *module;
    double share;
} Texts;

static void draw_texts(Canvas *canvas, Rect line, const Texts *texts, Role role)
{
    const int side = CLAMP(line.width / 5, 14, 30);
    canvas_number(canvas, &line, SHARE_COLUMNS, role, texts->self);
    canvas_number(canvas, &line, SHARE_COLUMNS, role, texts->total);
    labels_draw_bar(canvas, rect_take_left(&line, CLAMP(line.width / 12, 3, 16)), texts->share);
    rect_take_left(&line, 1);
    canvas_column(canvas, &line, KIND_COLUMNS, ROLE_FAINT, texts->kind);
    Rect module = rect_take_right(&line, line.width >= 70 ? side : 0);
    Rect place = rect_take_right(&line, line.width >= 36 ? side + 1 : 0);
    rect_take_right(&line, 1);
    rect_take_right(&place, 1);
    canvas_name(canvas, &line, role, texts->name);
    canvas_name(canvas, &place, ROLE_FAINT, texts->place);
    canvas_text(canvas, &module, ROLE_FAINT, texts->module);
}

static void draw_row(Canvas *canvas, Rect line, const Loops *tab, const HotLoop *loop)
{
    const uint64_t whole = tab->sites->weight;
    g_autofree char *name = hot_loop_name(loop);
    g_autofree char *kind =
        g_strdup_printf(loop->recursion ? "recursion %u" : "loop, depth %u", loop->depth);
    g_autofree char *place = loop->place.file != NULL
                                 ? g_strdup(line_text(loop->place.file, loop->place.line).text)
                                 : g_strdup_printf("0x%" PRIx64, loop->header);
    const ShortText self = label_share(loop->heat.self, whole);
    const ShortText total = label_share(loop->heat.total, whole);
    const uint64_t shown = tab->by_total ? loop->heat.total : loop->heat.self;
    const Texts texts = {self.text,
                         total.text,
                         kind,
                         name,
                         place,
                         loop->routine->module_name,
                         (double)shown / (double)MAX(whole, 1)};
    draw_texts(canvas, line, &texts, ROLE_TEXT);
}

static void draw(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    Loops *tab = state;
    if (tab->loops->pending && reading_is_over(drill->app))
        list_loops(tab, drill);
    g_autofree char *caveat = hot_loops_caveat(tab->loops, tab->sites->weight);
    labels_draw_note(canvas, &area, ROLE_FAINT, tab->loops->pending ? NULL : caveat);
    reading_draw_progress(drill->app, &area);
    Rect line = rect_take_top(&area, 1);
    rect_take_left(&line, 1);
    rect_take_right(&line, 1);
    draw_texts(canvas, line, &(Texts){"self", "total", "kind", "function", "at", "module", 0},
               ROLE_FAINT);
    List *list = &tab->picker.list;
    list_layout(list, tab->picker.rows->len, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++)
        draw_row(canvas, line, tab, picker_row(&tab->picker, i));
    if (tab->loops->rows->len > 0)
        picker_draw_no_match(&tab->picker, canvas, area, drill->search);
    else if (!tab->loops->pending)
        canvas_text(canvas, &area, ROLE_FAINT, "   No loop or recursion was found here.");
}

static bool request(void *state, const Drill *drill, Request request)
{
    Loops *tab = state;
    if (request != REQUEST_SORT)
        return picker_request(&tab->picker, request);
    tab->by_total = !tab->by_total;
    picker_rewind(&tab->picker);
    list_loops(tab, drill);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((Loops *)state)->picker, mouse);
}

/* A loop stands for its span, which is all of it unless the compiler has scattered its blocks. */
static Subject subject(const void *state, Filter *filter)
{
    const Loops *tab = state;
    const HotLoop *loop = picker_chosen(&tab->picker);
    if (loop == NULL)
        return (Subject){0};
    const Routine *routine = loop->routine;
    filter_by_function(filter, routine->name, routine->module_name);
    filter->code_start = loop->recursion ? 0 : loop->span.start;
    filter->code_end = loop->recursion ? 0 : loop->span.end;
    return (Subject){hot_loop_name(loop),
                     tally_find_function(tab->tally, routine->name, routine->module_name),
                     .next_group = GROUP_FUNCTION};
}

static const Hint hints[] = {
    {.label = "drill", REQUEST_ENTER},       {.label = "view", REQUEST_NEXT_TAB},
    {.label = "sort", REQUEST_SORT},         {.label = "search", REQUEST_SEARCH},
    {.label = "back", REQUEST_BACK},         {.label = "callers", REQUEST_CALLERS},
    {.label = "timeline", REQUEST_TIMELINE}, {0},
};

const TabClass loops_tab = {
    .title = "Loops",
    .opened_by = REQUEST_LOOPS,
    .state_bytes = sizeof(Loops),
    .hints = hints,
    .load = load,
    .searched = list_loops,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .subject = subject,
};

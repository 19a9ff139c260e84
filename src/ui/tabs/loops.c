/* The hottest loops and recursions, wherever they are. */
#include <inttypes.h>

#include "../widgets/captions.h"
#include "../widgets/picker.h"
#include "../widgets/plot.h"
#include "code_loading.h"
#include "drilltop/query/hot_loops.h"
#include "tab.h"

#define SHARE_COLUMNS 6
#define KIND_COLUMNS 13

typedef struct {
    const Tally *tally;
    Sites *sites;
    HotLoops *loops;
    bool by_total;
    Picker picker;
} LoopsTab;

static char *row_text(const void *row, G_GNUC_UNUSED const void *user)
{
    g_autofree char *name = hot_loop_name(row);
    return g_strjoin("\n", name, ((const HotLoop *)row)->routine->module_name, NULL);
}

static void clear(void *state)
{
    LoopsTab *tab = state;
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

static void list_loops(void *state, const TabContext *context)
{
    LoopsTab *tab = state;
    g_clear_pointer(&tab->loops, hot_loops_free);
    tab->loops = hot_loops_new(tab->sites, context->app->code_loader, context->store);
    if (tab->by_total)
        g_array_sort(tab->loops->rows, by_total);
    picker_fill(&tab->picker, tab->loops->rows, context->search, row_text, NULL);
}

static void load(void *state, const TabContext *context)
{
    LoopsTab *tab = state;
    clear(tab);
    tab->tally = context->tally;
    tab->sites = sites_new(context->store, &context->query);
    list_loops(tab, context);
    if (tab->loops->pending && code_loading_finishes_soon(context->app))
        list_loops(tab, context);
}

typedef struct {
    const char *self, *total, *kind, *name, *place, *module;
    uint64_t part, whole; /* for the bar */
} LoopRowTexts;

static void draw_texts(Canvas *canvas, Rect line, const LoopRowTexts *texts, Role role)
{
    const int side = CLAMP(line.width / 5, 14, 30);
    canvas_number(canvas, &line, SHARE_COLUMNS, role, texts->self);
    canvas_number(canvas, &line, SHARE_COLUMNS, role, texts->total);
    plot_draw_bar(canvas, &line, CLAMP(line.width / 12, 3, 16), texts->part, texts->whole);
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

static void draw_row(Canvas *canvas, Rect line, const LoopsTab *tab, const HotLoop *loop)
{
    const uint64_t whole = tab->sites->weight;
    g_autofree char *name = hot_loop_name(loop);
    g_autofree char *kind =
        g_strdup_printf(loop->recursion ? "recursion %u" : "loop, depth %u", loop->depth);
    g_autofree char *place = loop->place.file != NULL
                                 ? g_strdup(line_text(loop->place.file, loop->place.line).text)
                                 : g_strdup_printf("0x%" PRIx64, loop->header);
    const ShortText self = caption_share(loop->heat.self, whole);
    const ShortText total = caption_share(loop->heat.total, whole);
    const uint64_t shown = tab->by_total ? loop->heat.total : loop->heat.self;
    draw_texts(canvas, line,
               &(LoopRowTexts){self.text, total.text, kind, name, place, loop->routine->module_name,
                               shown, whole},
               ROLE_TEXT);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    LoopsTab *tab = state;
    if (tab->loops->pending && code_loading_is_over(context->app))
        list_loops(tab, context);
    g_autofree char *caveat = hot_loops_caveat(tab->loops, tab->sites->weight);
    caption_draw_note(canvas, &area, ROLE_FAINT, tab->loops->pending ? NULL : caveat);
    code_loading_draw_progress(context->app, &area);
    Rect line = rect_take_line(&area);
    rect_take_right(&line, 1);
    draw_texts(canvas, line, &(LoopRowTexts){"self", "total", "kind", "function", "at", "module"},
               ROLE_FAINT);
    RowList *list = &tab->picker.list;
    list_layout(list, tab->picker.rows->len, area);
    for (guint i = list->top; list_line(list, canvas, i, &line); i++)
        draw_row(canvas, line, tab, picker_row(&tab->picker, i));
    if (tab->loops->rows->len > 0)
        picker_draw_no_match(&tab->picker, canvas, area, context->search);
    else if (!tab->loops->pending)
        canvas_text(canvas, &area, ROLE_FAINT, "   No loop or recursion was found here.");
}

static bool request(void *state, const TabContext *context, Request request)
{
    LoopsTab *tab = state;
    if (request != REQUEST_SORT)
        return picker_request(&tab->picker, request);
    tab->by_total = !tab->by_total;
    picker_rewind(&tab->picker);
    list_loops(tab, context);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return picker_mouse(&((LoopsTab *)state)->picker, mouse);
}

/* A loop is filtered by its address span, which misses blocks that the compiler moved elsewhere. */
static TabItem chosen_item(const void *state, Filter *filter)
{
    const LoopsTab *tab = state;
    const HotLoop *loop = picker_chosen(&tab->picker);
    if (loop == NULL)
        return (TabItem){0};
    const Routine *routine = loop->routine;
    filter_by_function(filter, routine->name, routine->module_name);
    filter->code_start = loop->recursion ? 0 : loop->span.start;
    filter->code_end = loop->recursion ? 0 : loop->span.end;
    return (TabItem){hot_loop_name(loop),
                     tally_find_function(tab->tally, routine->name, routine->module_name),
                     .next_group = GROUP_FUNCTION};
}

static const Hint hints[] = {
    {REQUEST_ENTER, "drill"}, {REQUEST_NEXT_TAB}, {REQUEST_SORT},     {REQUEST_SEARCH},
    {REQUEST_BACK},           {REQUEST_CALLERS},  {REQUEST_TIMELINE}, {0}};

const TabClass loops_tab = {
    .title = "Loops",
    .opened_by = REQUEST_LOOPS,
    .state_bytes = sizeof(LoopsTab),
    .hints = hints,
    .load = load,
    .searched = list_loops,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

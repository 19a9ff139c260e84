/* One function, with who calls it above and what it calls below. */
#include "../widgets/captions.h"
#include "../widgets/paths.h"
#include "../widgets/tree.h"
#include "tab.h"

enum {
    CALLERS,
    CALLEES,
    SIDES,
};

typedef struct {
    TreeWidget trees[SIDES];
    size_t side;
    const Function *function; /* NULL where the tally has none, and then the trees are empty */
    guint function_key;
} CallersTab;

static void clear(void *state)
{
    CallersTab *tab = state;
    for (size_t side = 0; side < SIDES; side++)
        tree_clear(&tab->trees[side]);
}

static void load(void *state, const TabContext *context)
{
    CallersTab *tab = state;
    const guint key = context->function != NULL ? g_str_hash(context->function->name) : 0;
    const bool another = key != tab->function_key;
    tab->function = context->function;
    tab->function_key = key;
    if (another)
        clear(tab);
    if (tab->function == NULL)
        return;
    tab->trees[CALLERS].upward = true;
    tree_load(&tab->trees[CALLERS], calltree_callers(context->tally, tab->function));
    tree_load(&tab->trees[CALLEES], calltree_callees(context->tally, tab->function));
    if (another)
        tree_open_first(&tab->trees[CALLERS]);
    if (another || tree_chosen(&tab->trees[tab->side]) == NULL)
        tab->side = tree_chosen(&tab->trees[CALLERS]) != NULL ? CALLERS : CALLEES;
}

static void searched(void *state, const TabContext *context)
{
    CallersTab *tab = state;
    for (size_t side = SIDES; side-- > 0 && tab->function != NULL;) {
        const uint32_t node = paths_search(tab->trees[side].calls, context->search);
        tree_reveal(&tab->trees[side], node);
        if (node != CALL_ROOT)
            tab->side = side;
    }
}

static void draw_function(const CallersTab *tab, Canvas *canvas, Rect line, uint64_t weight)
{
    const CallNode *root = &tab->trees[CALLEES].calls->nodes[CALL_ROOT];
    uint64_t self = 0;
    for (uint32_t i = 0; i < tab->trees[CALLEES].calls->count; i++)
        self += root[i].function == tab->function ? root[i].self : 0;
    canvas_backdrop(canvas, line, ROLE_BAR);
    if (tab->trees[CALLEES].calls->counts != CALLS_NOT_COUNTED)
        canvas_printf(canvas, &line, ROLE_TITLE, " %s calls of ",
                      unit_format_exact(root->self).text);
    else
        canvas_printf(canvas, &line, ROLE_TITLE, " %6s total, %s self  ",
                      caption_share(root->total, weight).text, caption_share(self, weight).text);
    rect_take_right(&line, 1);
    if (line.width > 40)
        canvas_text_right(canvas, &line, ROLE_TEXT, tab->function->module);
    rect_take_right(&line, 1);
    caption_draw_function(canvas, line, tab->function->name, tab->function, false);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    static const char *const titles[SIDES][2] = {{"called by", "called by nothing"},
                                                 {"calls", "calls nothing that was sampled"}};
    CallersTab *tab = state;
    if (tab->function == NULL) {
        canvas_paragraph(canvas, &area, ROLE_FAINT, "   These samples have no stacks.");
        return;
    }
    const uint64_t weight = tally_totals(context->tally)->weight;
    draw_function(tab, canvas, rect_take_top(&area, 1), weight);
    /* Each side has half, and what the other does not need. */
    const int callees_rows = (int)tab->trees[CALLEES].rows->len + 1;
    const int room = MAX(area.height / 2, area.height - callees_rows - 1);
    Rect areas[SIDES];
    areas[CALLERS] = rect_take_top(&area, MIN((int)tab->trees[CALLERS].rows->len + 1, room));
    canvas_fill(canvas, rect_take_top(&area, 1), ROLE_LINE, U'─');
    areas[CALLEES] = area;
    for (size_t side = 0; side < SIDES; side++) {
        TreeWidget *tree = &tab->trees[side];
        tree->list.unfocused = side != tab->side;
        tree_draw(tree, canvas, areas[side], titles[side][tree->rows->len == 0], weight,
                  context->search);
    }
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    CallersTab *tab = state;
    TreeWidget *tree = &tab->trees[tab->side];
    const size_t other = SIDES - 1 - tab->side;
    const bool leaves = tab->side == CALLERS
                            ? request == REQUEST_DOWN && tree->list.chosen + 1 >= tree->list.count
                            : request == REQUEST_UP && tree->list.chosen == 0;
    if (leaves && tree_chosen(&tab->trees[other]) != NULL) {
        tab->side = other;
        return tree_request(&tab->trees[other], other == CALLERS ? REQUEST_END : REQUEST_HOME);
    }
    return request != REQUEST_ENTER && tree_request(tree, request);
}

static bool mouse(void *state, const Mouse *mouse)
{
    CallersTab *tab = state;
    const size_t before = tab->side;
    for (size_t side = 0; side < SIDES && mouse->action == MOUSE_PRESS; side++)
        if (tree_chosen(&tab->trees[side]) != NULL &&
            rect_holds(tab->trees[side].list.area, mouse->x, mouse->y))
            tab->side = side;
    return tree_mouse(&tab->trees[tab->side], mouse) && tab->side == before;
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const CallersTab *tab = state;
    return tab_node_item(tree_chosen(&tab->trees[tab->side]), filter);
}

static const Hint hints[] = {{REQUEST_ENTER, "go to it"},
                             {REQUEST_LEFT, "close, open", REQUEST_RIGHT},
                             {REQUEST_NEXT_TAB},
                             {REQUEST_SOURCE},
                             {REQUEST_BACK},
                             {REQUEST_TIMELINE},
                             {REQUEST_SEARCH},
                             {REQUEST_CRITICAL_PATH},
                             {0}};

const TabClass callers_tab = {
    .title = "Callers",
    .opened_by = REQUEST_CALLERS,
    .flags = TAB_NEEDS_FUNCTION | TAB_KEEPS_FUNCTION,
    .state_bytes = sizeof(CallersTab),
    .hints = hints,
    .load = load,
    .searched = searched,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

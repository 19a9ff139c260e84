/* The call graph, from the processes down and from the hot functions up. */
#include "../widgets/paths.h"
#include "../widgets/tree.h"
#include "tab.h"

/* In full, the bottom-up tree of a long window takes seconds and hundreds of megabytes. */
#define AMPLE_NODES 50000

static void load(TreeWidget *tree, CallTree *calls)
{
    const bool first = tree->calls == NULL;
    tree_load(tree, calls);
    if (first)
        tree_open_first(tree);
}

static void load_top_down(void *state, const TabContext *context)
{
    load(state, calltree_top_down(context->tally, true));
}

static void load_bottom_up(void *state, const TabContext *context)
{
    ((TreeWidget *)state)->upward = true;
    load(state, calltree_bottom_up(context->tally, AMPLE_NODES));
}

static void searched(void *state, const TabContext *context)
{
    TreeWidget *tree = state;
    tree_reveal(tree, paths_search(tree->calls, context->search));
}

static void clear(void *state)
{
    tree_clear(state);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    TreeWidget *tree = state;
    tree_draw(tree, canvas, area, tree->upward ? "function, then its callers" : "call tree",
              tally_totals(context->tally)->weight, context->search);
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    if (request != REQUEST_CRITICAL_PATH)
        return tree_request(state, request);
    tree_show_critical_path(state);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    return tree_mouse(state, mouse);
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    return tab_node_item(tree_chosen(state), filter);
}

static const Hint hints[] = {{REQUEST_LEFT, "close, open", REQUEST_RIGHT},
                             {REQUEST_NEXT_TAB},
                             {REQUEST_SOURCE},
                             {REQUEST_CRITICAL_PATH},
                             {REQUEST_CALLERS},
                             {REQUEST_BACK},
                             {REQUEST_SEARCH},
                             {REQUEST_TIMELINE},
                             {REQUEST_PROFILE},
                             {0}};

const TabClass top_down_tab = {
    .title = "Top-down",
    .opened_by = REQUEST_CRITICAL_PATH,
    .state_bytes = sizeof(TreeWidget),
    .hints = hints,
    .load = load_top_down,
    .searched = searched,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

const TabClass bottom_up_tab = {
    .title = "Bottom-up",
    .state_bytes = sizeof(TreeWidget),
    .hints = hints,
    .load = load_bottom_up,
    .searched = searched,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

/* The call graph, from the processes down and from the hot functions up. */
#include "../widgets/paths.h"
#include "../widgets/tree.h"
#include "tab.h"

/* In full, the bottom-up tree of a long window takes seconds and hundreds of megabytes. */
#define AMPLE_NODES 50000

static void load(Tree *tree, CallTree *calls)
{
    const bool first = tree->calls == NULL;
    tree_load(tree, calls);
    if (first)
        tree_open_first(tree);
}

static void load_top_down(void *state, const Drill *drill)
{
    load(state, calltree_top_down(drill->tally, true));
}

static void load_bottom_up(void *state, const Drill *drill)
{
    ((Tree *)state)->upward = true;
    load(state, calltree_bottom_up(drill->tally, AMPLE_NODES));
}

static void searched(void *state, const Drill *drill)
{
    Tree *tree = state;
    tree_reveal(tree, paths_search(tree->calls, drill->search));
}

static void clear(void *state)
{
    tree_clear(state);
}

static void draw_top_down(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    tree_draw(state, canvas, area, "call tree", tally_totals(drill->tally)->weight, drill->search);
}

static void draw_bottom_up(void *state, const Drill *drill, Canvas *canvas, Rect area)
{
    tree_draw(state, canvas, area, "function, then its callers", tally_totals(drill->tally)->weight,
              drill->search);
}

static bool request_bottom_up(void *state, G_GNUC_UNUSED const Drill *drill, Request request)
{
    return tree_request(state, request);
}

static bool request_top_down(void *state, G_GNUC_UNUSED const Drill *drill, Request request)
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

static Subject subject(const void *state, Filter *filter)
{
    return tab_node_subject(tree_chosen(state), filter);
}

static const Hint hints[] = {
    {"close, open", REQUEST_LEFT, REQUEST_RIGHT}, {.label = "view", REQUEST_NEXT_TAB},
    {.label = "source", REQUEST_SOURCE},          {.label = "critical path", REQUEST_CRITICAL_PATH},
    {.label = "callers", REQUEST_CALLERS},        {.label = "back", REQUEST_BACK},
    {.label = "search", REQUEST_SEARCH},          {.label = "timeline", REQUEST_TIMELINE},
    {.label = "profile", REQUEST_PROFILE},        {0},
};

const TabClass top_down_tab = {
    .title = "Top-down",
    .opened_by = REQUEST_CRITICAL_PATH,
    .state_bytes = sizeof(Tree),
    .hints = hints,
    .load = load_top_down,
    .searched = searched,
    .clear = clear,
    .draw = draw_top_down,
    .request = request_top_down,
    .mouse = mouse,
    .subject = subject,
};

const TabClass bottom_up_tab = {
    .title = "Bottom-up",
    .state_bytes = sizeof(Tree),
    .hints = hints,
    .load = load_bottom_up,
    .searched = searched,
    .clear = clear,
    .draw = draw_bottom_up,
    .request = request_bottom_up,
    .mouse = mouse,
    .subject = subject,
};

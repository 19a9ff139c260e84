/* The flame graph: roots at the bottom, the heaviest callee leftmost. */
#include <math.h>

#include "../widgets/captions.h"
#include "../widgets/change_table.h"
#include "../widgets/paths.h"
#include "tab.h"

/* The trunk is the chain of boxes that each fill at least this much of the width. */
#define TRUNK_SHARE 0.9

typedef struct {
    CallTree *calls;
    uint64_t *paths;
    NodeChange *changes; /* NULL except in a diff */
    uint64_t *offsets;   /* the weight to the left of each node */
    bool *hits;          /* whether the search matches the node or one that it leads to */
    uint64_t matched;    /* the weight of the stacks that the search matches */
    uint32_t zoom;       /* the node that fills the width */
    uint32_t chosen;
    uint32_t first_depth; /* of the bottom row */
    Rect area;
} FlameTab;

static void clear(void *state)
{
    FlameTab *flame = state;
    g_clear_pointer(&flame->calls, calltree_free);
    g_free(flame->paths);
    g_free(flame->changes);
    g_free(flame->offsets);
    g_free(flame->hits);
}

static void mark_matches(FlameTab *flame, const char *search)
{
    const CallTree *calls = flame->calls;
    memset(flame->hits, 0, calls->count * sizeof(bool));
    flame->matched = 0;
    if (search[0] == '\0')
        return;
    for (uint32_t node = calltree_next(calls, CALL_ROOT, true); node != CALL_NONE;) {
        flame->hits[node] = search_matches(calls->nodes[node].name, search);
        flame->matched += flame->hits[node] ? calls->nodes[node].total : 0;
        node = calltree_next(calls, node, !flame->hits[node]);
    }
    for (uint32_t node = calls->count - 1; node > CALL_ROOT; node--)
        flame->hits[calls->nodes[node].parent] |= flame->hits[node];
}

/* The function that the user came with, where it has a box wide enough to see; else the root. */
static uint32_t first_choice(const CallTree *calls, const Function *function)
{
    uint32_t best = CALL_ROOT;
    uint64_t best_total = calls->nodes[CALL_ROOT].total / 20;
    for (uint32_t node = 0; node < calls->count && function != NULL; node++) {
        if (calls->nodes[node].function == function && calls->nodes[node].total > best_total) {
            best = node;
            best_total = calls->nodes[node].total;
        }
    }
    return best;
}

static void load(void *state, const TabContext *context)
{
    FlameTab *flame = state;
    const bool first = flame->paths == NULL;
    const uint64_t zoom_path = first ? 0 : flame->paths[flame->zoom];
    const uint64_t chosen_path = first ? 0 : flame->paths[flame->chosen];
    clear(flame);
    const CallTree *calls = flame->calls = calltree_top_down(context->tally, true);
    flame->paths = paths_new(calls);
    flame->changes = context->diff != NULL ? diff_tree(context->diff, calls) : NULL;
    flame->chosen = first ? first_choice(calls, context->function)
                          : paths_find(calls, flame->paths, chosen_path);
    flame->zoom = paths_find(calls, flame->paths, flame->chosen != CALL_ROOT ? zoom_path : 0);
    flame->hits = g_new(bool, calls->count);
    flame->offsets = g_new0(uint64_t, calls->count);
    for (uint32_t node = 0; node < calls->count; node++) {
        uint64_t offset = flame->offsets[node];
        for (uint32_t child = calls->nodes[node].first_child; child != CALL_NONE;
             child = calls->nodes[child].next_sibling) {
            flame->offsets[child] = offset;
            offset += calls->nodes[child].total;
        }
    }
    mark_matches(flame, context->search);
}

/* The node's columns, from the left of the area. It may have none. */
static Rect box_of(const FlameTab *flame, uint32_t node)
{
    const CallNode *nodes = flame->calls->nodes;
    const double scale = flame->area.width / (double)MAX(nodes[flame->zoom].total, 1);
    const double offset = (double)flame->offsets[node] - (double)flame->offsets[flame->zoom];
    const double left = CLAMP(round(offset * scale), 0, flame->area.width);
    const double right =
        CLAMP(round((offset + (double)nodes[node].total) * scale), 0, flame->area.width);
    const int level = (int)nodes[node].depth - (int)flame->first_depth;
    /* Rounding would give a whole column to one in many of the slivers. */
    const bool sliver = (double)nodes[node].total * scale < 0.5;
    return (Rect){flame->area.x + (int)left, flame->area.y + flame->area.height - 1 - level,
                  sliver ? 0 : (int)(right - left), 1};
}

/* Visits, left to right, the nodes that have a column and are no deeper than `max_depth`. */
static uint32_t next_visible(const FlameTab *flame, uint32_t node, uint32_t max_depth)
{
    node = calltree_next(flame->calls, node, flame->calls->nodes[node].depth < max_depth);
    while (node != CALL_NONE && box_of(flame, node).width == 0)
        node = calltree_next(flame->calls, node, false);
    return node;
}

static void searched(void *state, const TabContext *context)
{
    FlameTab *flame = state;
    mark_matches(flame, context->search);
    const uint32_t node = paths_search(flame->calls, context->search);
    if (node != CALL_ROOT) {
        flame->chosen = node;
        flame->zoom = CALL_ROOT;
    }
}

static void draw_box(const FlameTab *flame, Canvas *canvas, uint32_t index, const char *search)
{
    const CallNode *node = &flame->calls->nodes[index];
    Rect box = box_of(flame, index);
    if (!rect_holds(flame->area, box.x, box.y))
        return;
    Role role = ROLE_FLAME + g_str_hash(node->name) % FLAME_ROLES;
    if (function_is_kernel(node->function))
        role = ROLE_FLAME_KERNEL;
    else if (node->function == NULL)
        role = ROLE_FLAME_PLAIN;
    const NodeChange *change = flame->changes != NULL ? &flame->changes[index] : NULL;
    const bool changed = change != NULL && change->verdict == VERDICT_REAL;
    if (change != NULL)
        role = !changed                         ? ROLE_FLAME_PLAIN
               : change->after > change->before ? ROLE_FLAME
                                                : ROLE_FLAME_KERNEL;
    if (index != CALL_ROOT && search_matches(node->name, search))
        role = ROLE_MATCH;
    canvas_fill(canvas, box, role, ' ');
    if (index == flame->chosen) {
        canvas_backdrop(canvas, box, ROLE_ROW);
        canvas_put(canvas, box.x, box.y, role, U'▸');
    } else {
        canvas_put(canvas, box.x, box.y, role, U'▏');
    }
    rect_take_left(&box, 1);
    if (box.width < 3)
        return;
    if (changed)
        canvas_symbols(canvas, &box, role, change->after > change->before ? "↑" : "↓");
    /* In a short box, a C++ or Rust name does without its namespaces. */
    const char *last_part = g_strrstr(node->name, "::");
    const bool shorten = last_part != NULL && strlen(node->name) > (size_t)box.width;
    canvas_text(canvas, &box, role, shorten ? last_part + 2 : node->name);
    if (node->function != NULL && node->function->recursive && box.width >= 2)
        canvas_symbols(canvas, &box, role, " ↻");
    if (node->function != NULL && node->function->inlined && box.width >= 4)
        canvas_symbols(canvas, &box, role, " (i)");
}

static void draw_details(const FlameTab *flame, const TabContext *context, Canvas *canvas,
                         Rect line)
{
    const CallNode *node = &flame->calls->nodes[flame->chosen];
    const uint64_t weight = flame->calls->nodes[CALL_ROOT].total;
    if (context->search[0] != '\0') {
        g_autofree char *matched = g_strdup_printf(
            " %s matches ",
            flame->matched > 0 ? caption_share(flame->matched, weight).text : "nothing");
        canvas_text_right(canvas, &line, ROLE_MATCH, matched);
    }
    if (flame->changes != NULL) {
        const NodeChange *change = &flame->changes[flame->chosen];
        canvas_printf(canvas, &line, change_role(change->before, change->after, change->verdict),
                      " %s (%s) ", diff_format_ratio(change->before, change->after).text,
                      diff_verdict_name(change->verdict));
    }
    canvas_printf(canvas, &line, ROLE_TITLE, " %s", caption_share(node->total, weight).text);
    canvas_printf(canvas, &line, ROLE_FAINT, " (%s), self %s  ",
                  unit_format(context->profile->unit, (double)node->total, canvas->ascii).text,
                  caption_share(node->self, weight).text);
    if (node->function != NULL && line.width > 40) {
        rect_take_right(&line, 1);
        canvas_text_right(canvas, &line, ROLE_FAINT, node->function->module);
        rect_take_right(&line, 1);
    }
    caption_draw_function(canvas, line, node->name, node->function, false);
}

/*
 * Deep common callers would fill the screen and hide where the stacks differ, so start above them.
 */
static void start_above_trunk(FlameTab *flame, Rect area)
{
    const uint32_t rows = (uint32_t)area.height;
    const CallNode *nodes = flame->calls->nodes;
    uint32_t top = CALL_ROOT;
    uint32_t height = 0;
    for (uint32_t node = 0; node < flame->calls->count; node++) {
        const double share = (double)nodes[node].total / (double)MAX(nodes[CALL_ROOT].total, 1);
        if (share * area.width >= 1)
            height = MAX(height, nodes[node].depth + 1);
        if (share >= TRUNK_SHARE && nodes[node].depth > nodes[top].depth)
            top = node;
    }
    if (height <= rows || nodes[top].depth <= rows * 2 / 3)
        return;
    flame->chosen = top;
    flame->first_depth = MIN(nodes[top].depth - rows / 3, height - rows);
}

/* Keeps the chosen box in view, with room above it for what it calls. */
static void scroll(FlameTab *flame)
{
    const uint32_t rows = (uint32_t)flame->area.height;
    const uint32_t depth = flame->calls->nodes[flame->chosen].depth;
    const uint32_t reach = MAX(rows - rows / 4, 1);
    flame->first_depth = CLAMP(flame->first_depth, depth < reach ? 0 : depth - reach + 1, depth);
}

static void draw(void *state, const TabContext *context, Canvas *canvas, Rect area)
{
    FlameTab *flame = state;
    const Rect details = rect_take_bottom(&area, 1);
    Rect top = rect_take_top(&area, 1);
    if (flame->area.height == 0 && flame->chosen == CALL_ROOT && area.height > 0)
        start_above_trunk(flame, area);
    flame->area = area;
    draw_details(flame, context, canvas, details);
    if (box_of(flame, flame->chosen).width == 0)
        flame->zoom = flame->chosen;
    scroll(flame);
    const uint32_t past_top = flame->first_depth + (uint32_t)area.height;
    uint32_t node = CALL_ROOT;
    do {
        draw_box(flame, canvas, node, context->search);
        /* Where stacks go on above the screen. */
        if (flame->calls->nodes[node].depth == past_top && top.height > 0)
            canvas_fill(canvas, box_of(flame, node), flame->hits[node] ? ROLE_MATCH : ROLE_FAINT,
                        U'▴');
    } while ((node = next_visible(flame, node, past_top)) != CALL_NONE);
}

static void move_sideways(FlameTab *flame, bool right)
{
    const uint32_t depth = flame->calls->nodes[flame->chosen].depth;
    uint32_t previous = flame->chosen;
    bool passed = false;
    for (uint32_t node = CALL_ROOT; (node = next_visible(flame, node, depth)) != CALL_NONE;) {
        if (flame->calls->nodes[node].depth != depth)
            continue;
        if (passed || (!right && node == flame->chosen)) {
            flame->chosen = right ? node : previous;
            return;
        }
        passed = node == flame->chosen;
        previous = node;
    }
}

static void climb(FlameTab *flame, uint32_t levels)
{
    const CallNode *nodes = flame->calls->nodes;
    for (; levels > 0; levels--) {
        uint32_t child = nodes[flame->chosen].first_child;
        while (child != CALL_NONE && box_of(flame, child).width == 0)
            child = nodes[child].next_sibling;
        if (child == CALL_NONE)
            return;
        flame->chosen = child;
    }
}

static void descend(FlameTab *flame, uint32_t levels)
{
    for (; levels > 0 && flame->chosen != CALL_ROOT; levels--)
        flame->chosen = flame->calls->nodes[flame->chosen].parent;
}

/* Zooms to the first caller that is wider, since the others would look the same. */
static void zoom_out(FlameTab *flame)
{
    const CallNode *nodes = flame->calls->nodes;
    const uint64_t total = nodes[flame->zoom].total;
    while (flame->zoom != CALL_ROOT && nodes[flame->zoom].total == total)
        flame->zoom = nodes[flame->zoom].parent;
}

static bool request(void *state, G_GNUC_UNUSED const TabContext *context, Request request)
{
    FlameTab *flame = state;
    const uint32_t page = (uint32_t)MAX(flame->area.height, 1);
    if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
        move_sideways(flame, request == REQUEST_RIGHT);
    else if (request == REQUEST_UP || request == REQUEST_PAGE_UP || request == REQUEST_END)
        climb(flame, request == REQUEST_UP ? 1 : request == REQUEST_END ? UINT32_MAX : page);
    else if (request == REQUEST_DOWN || request == REQUEST_PAGE_DOWN || request == REQUEST_HOME)
        descend(flame, request == REQUEST_DOWN ? 1 : request == REQUEST_HOME ? UINT32_MAX : page);
    else if (request == REQUEST_ENTER || request == REQUEST_ZOOM_IN)
        flame->zoom = flame->chosen;
    else if (request == REQUEST_ZOOM_OUT)
        zoom_out(flame);
    else if (request == REQUEST_BACK && flame->zoom != CALL_ROOT)
        flame->zoom = CALL_ROOT;
    else
        return false;
    /* Zooming out can leave the chosen box too thin to see. */
    while (flame->chosen != CALL_ROOT && box_of(flame, flame->chosen).width == 0)
        descend(flame, 1);
    return true;
}

static bool mouse(void *state, const Mouse *mouse)
{
    FlameTab *flame = state;
    if (mouse->action == MOUSE_WHEEL_UP)
        climb(flame, 1);
    if (mouse->action == MOUSE_WHEEL_DOWN)
        descend(flame, 1);
    if (mouse->action != MOUSE_PRESS || !rect_holds(flame->area, mouse->x, mouse->y))
        return false;
    const uint32_t before = flame->chosen;
    uint32_t node = CALL_ROOT;
    do {
        if (rect_holds(box_of(flame, node), mouse->x, mouse->y)) {
            flame->chosen = node;
            return node == before;
        }
    } while ((node = next_visible(flame, node, UINT32_MAX)) != CALL_NONE);
    return false;
}

static TabItem chosen_item(const void *state, Filter *filter)
{
    const FlameTab *flame = state;
    return tab_node_item(&flame->calls->nodes[flame->chosen], filter);
}

static const Hint hints[] = {{REQUEST_UP, "move", REQUEST_DOWN},
                             {REQUEST_ENTER, "zoom"},
                             {REQUEST_SEARCH},
                             {REQUEST_NEXT_TAB},
                             {REQUEST_SOURCE},
                             {REQUEST_BACK},
                             {REQUEST_CALLERS},
                             {REQUEST_ZOOM_OUT, "zoom out"},
                             {REQUEST_TIMELINE},
                             {0}};

const TabClass flame_tab = {
    .title = "Flame",
    .opened_by = REQUEST_FLAME,
    .state_bytes = sizeof(FlameTab),
    .hints = hints,
    .load = load,
    .searched = searched,
    .clear = clear,
    .draw = draw,
    .request = request,
    .mouse = mouse,
    .chosen_item = chosen_item,
};

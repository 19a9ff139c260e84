#include "tree.h"

#include "captions.h"
#include "paths.h"
#include "plot.h"

#define SHARE_COLUMNS 6
#define NAME_MAX_COLUMNS 140
/* One key opens no more levels than this, so that deep recursion does not bury the rest. */
#define OPEN_MAX_LEVELS 32

static uint32_t node_at(const TreeWidget *tree, guint row)
{
    return row < tree->rows->len ? g_array_index(tree->rows, uint32_t, row) : CALL_ROOT;
}

static bool is_open(const TreeWidget *tree, uint32_t node)
{
    return node == CALL_ROOT || g_hash_table_contains(tree->open, &tree->paths[node]);
}

static void open_node(TreeWidget *tree, uint32_t node)
{
    g_hash_table_add(tree->open, g_memdup2(&tree->paths[node], sizeof(uint64_t)));
}

static void note_choice(TreeWidget *tree)
{
    tree->chosen_path = tree->paths[node_at(tree, tree->list.chosen)];
}

static void list_rows(TreeWidget *tree)
{
    g_array_set_size(tree->rows, 0);
    for (uint32_t node = calltree_next(tree->calls, CALL_ROOT, true); node != CALL_NONE;
         node = calltree_next(tree->calls, node, is_open(tree, node))) {
        if (tree->paths[node] == tree->chosen_path)
            tree->list.chosen = tree->rows->len;
        g_array_append_val(tree->rows, node);
    }
    list_layout(&tree->list, tree->rows->len, tree->list.area);
}

void tree_load(TreeWidget *tree, CallTree *calls)
{
    if (tree->calls == NULL) {
        tree->open = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        tree->rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    g_clear_pointer(&tree->calls, calltree_free);
    g_free(tree->paths);
    tree->calls = calls;
    tree->paths = paths_new(calls);
    if (tree->critical != NULL) {
        g_array_unref(tree->critical);
        tree->critical = calltree_critical_path(calls);
    }
    list_rows(tree);
}

void tree_clear(TreeWidget *tree)
{
    g_clear_pointer(&tree->calls, calltree_free);
    g_clear_pointer(&tree->open, g_hash_table_unref);
    g_clear_pointer(&tree->rows, g_array_unref);
    g_clear_pointer(&tree->critical, g_array_unref);
    g_free(tree->paths);
    *tree = (TreeWidget){0};
}

const CallNode *tree_chosen(const TreeWidget *tree)
{
    if (tree->calls == NULL || tree->rows->len == 0)
        return NULL;
    return &tree->calls->nodes[node_at(tree, tree->list.chosen)];
}

void tree_reveal(TreeWidget *tree, uint32_t node)
{
    if (node == CALL_ROOT)
        return;
    tree->chosen_path = tree->paths[node];
    while ((node = tree->calls->nodes[node].parent) != CALL_ROOT)
        open_node(tree, node);
    list_rows(tree);
}

static void open_heavy_chain(TreeWidget *tree, uint32_t node)
{
    const CallNode *nodes = tree->calls->nodes;
    for (int level = 0; level < OPEN_MAX_LEVELS && nodes[node].first_child != CALL_NONE; level++) {
        open_node(tree, node);
        const uint32_t child = nodes[node].first_child;
        if (nodes[child].total <= nodes[node].total / 2)
            break;
        node = child;
    }
    list_rows(tree);
}

void tree_open_first(TreeWidget *tree)
{
    open_heavy_chain(tree, node_at(tree, 0));
}

void tree_show_critical_path(TreeWidget *tree)
{
    g_hash_table_remove_all(tree->open);
    g_clear_pointer(&tree->critical, g_array_unref);
    tree->critical = calltree_critical_path(tree->calls);
    tree->list.top = 0;
    if (tree->critical->len > 0)
        tree_reveal(tree, g_array_index(tree->critical, uint32_t, tree->critical->len - 1));
}

bool tree_request(TreeWidget *tree, Request request)
{
    if (tree_chosen(tree) == NULL)
        return false;
    const uint32_t node = node_at(tree, tree->list.chosen);
    const bool open = is_open(tree, node) && tree_chosen(tree)->first_child != CALL_NONE;
    note_choice(tree);
    if (open && (request == REQUEST_LEFT || request == REQUEST_ENTER)) {
        g_hash_table_remove(tree->open, &tree->paths[node]);
        list_rows(tree);
    } else if (request == REQUEST_LEFT) {
        tree_reveal(tree, tree_chosen(tree)->parent);
    } else if (!open && (request == REQUEST_RIGHT || request == REQUEST_ENTER)) {
        open_heavy_chain(tree, node);
    } else if (!list_request(&tree->list, request == REQUEST_RIGHT ? REQUEST_DOWN : request)) {
        return false;
    }
    note_choice(tree);
    return true;
}

bool tree_mouse(TreeWidget *tree, const Mouse *mouse)
{
    if (tree_chosen(tree) == NULL)
        return false;
    const bool again = list_mouse(&tree->list, mouse);
    note_choice(tree);
    return again;
}

typedef struct {
    int bar;
    int name;
    int module;
    uint32_t first_depth; /* rows at this depth or less are not indented */
    int step;
} TreeColumns;

/* Indents from the shallowest row in view, or from deeper where even that would not fit. */
static void plan_indent(const TreeWidget *tree, TreeColumns *layout)
{
    uint32_t shallowest = UINT32_MAX;
    uint32_t deepest = 0;
    const guint end = MIN(tree->rows->len, tree->list.top + (guint)tree->list.area.height);
    for (guint row = tree->list.top; row < end; row++) {
        shallowest = MIN(shallowest, tree->calls->nodes[node_at(tree, row)].depth);
        deepest = MAX(deepest, tree->calls->nodes[node_at(tree, row)].depth);
    }
    const uint32_t room = (uint32_t)MAX(layout->name - 24, 1);
    layout->step = (deepest - shallowest) * 2 <= room / 2 ? 2 : 1;
    layout->first_depth = MAX(shallowest, deepest > room ? deepest - room : 0);
}

static bool is_critical(const TreeWidget *tree, uint32_t node)
{
    const uint32_t step = tree->calls->nodes[node].depth - 1;
    return tree->critical != NULL && step < tree->critical->len &&
           g_array_index(tree->critical, uint32_t, step) == node;
}

static void draw_name(const TreeWidget *tree, Canvas *canvas, Rect column, uint32_t index,
                      const TreeColumns *layout, const char *search)
{
    const CallNode *node = &tree->calls->nodes[index];
    const Rect margin = rect_take_left(&column, 1);
    if (is_critical(tree, index))
        canvas_fill(canvas, margin, ROLE_DANGER, U'●');
    if (node->depth > layout->first_depth)
        rect_take_left(&column, (int)(node->depth - layout->first_depth) * layout->step);
    const char *leaf_mark = node->total < tree->calls->least_total ? "… " : "  ";
    canvas_symbols(canvas, &column, ROLE_FAINT,
                   node->first_child == CALL_NONE ? leaf_mark
                   : is_open(tree, index)         ? "▾ "
                                                  : "▸ ");
    caption_draw_function(canvas, column, node->name, node->function,
                          search_matches(node->name, search));
}

static void draw_heading(const TreeWidget *tree, Canvas *canvas, Rect line, const char *title,
                         const TreeColumns *layout)
{
    rect_take_left(&line, 1);
    if (tree->calls->counts != CALLS_NOT_COUNTED) {
        canvas_number(canvas, &line, 2 * SHARE_COLUMNS + 1, ROLE_FAINT, "calls");
    } else {
        canvas_number(canvas, &line, SHARE_COLUMNS, ROLE_FAINT, tree->upward ? "share" : "total");
        canvas_number(canvas, &line, SHARE_COLUMNS, ROLE_FAINT, tree->upward ? "" : "self");
    }
    rect_take_left(&line, layout->bar + 1);
    Rect name = rect_take_left(&line, layout->name);
    canvas_text(canvas, &name, ROLE_FAINT, title);
    if (tree->critical != NULL) {
        rect_take_left(&name, 2);
        canvas_symbols(canvas, &name, ROLE_DANGER, "● critical path");
    }
    if (layout->first_depth > 1 && tree->rows->len > 0)
        canvas_printf(canvas, &name, ROLE_FAINT, "  from level %u", layout->first_depth);
    canvas_text(canvas, &line, ROLE_FAINT, layout->module > 0 ? " module" : "");
}

/* Returns the amount that the bar is to show. */
static uint64_t draw_amounts(const TreeWidget *tree, Canvas *canvas, Rect *line, uint32_t index,
                             uint64_t weight)
{
    if (tree->calls->counts != CALLS_NOT_COUNTED) {
        const uint64_t calls = calltree_calls(tree->calls, index);
        canvas_number(canvas, line, 2 * SHARE_COLUMNS + 1, ROLE_TEXT,
                      unit_format_exact(calls).text);
        return calls;
    }
    const CallNode *node = &tree->calls->nodes[index];
    canvas_number(canvas, line, SHARE_COLUMNS, ROLE_TEXT, caption_share(node->total, weight).text);
    canvas_number(canvas, line, SHARE_COLUMNS, ROLE_FAINT,
                  tree->upward ? "" : caption_share(node->self, weight).text);
    return node->total;
}

void tree_draw(TreeWidget *tree, Canvas *canvas, Rect area, const char *title, uint64_t weight,
               const char *search)
{
    const Rect heading = rect_take_top(&area, 1);
    list_layout(&tree->list, tree->rows->len, area);
    TreeColumns layout = {
        .bar = area.width >= 60 ? CLAMP(area.width / 12, 6, 16) : 0,
        .module = area.width >= 60 ? CLAMP(area.width / 6, 13, 26) : 0,
    };
    layout.name = MIN(area.width - 2 * (SHARE_COLUMNS + 1) - layout.bar - layout.module - 4,
                      NAME_MAX_COLUMNS);
    plan_indent(tree, &layout);
    draw_heading(tree, canvas, heading, title, &layout);
    Rect line;
    for (guint row = tree->list.top; list_line(&tree->list, canvas, row, &line); row++) {
        const CallNode *node = &tree->calls->nodes[node_at(tree, row)];
        const uint64_t shown = draw_amounts(tree, canvas, &line, node_at(tree, row), weight);
        plot_draw_bar(canvas, &line, layout.bar, shown, tree->calls->nodes[CALL_ROOT].total);
        draw_name(tree, canvas, rect_take_left(&line, layout.name + 1), node_at(tree, row), &layout,
                  search);
        rect_take_left(&line, 1);
        canvas_text(canvas, &line, ROLE_FAINT,
                    node->function != NULL ? node->function->module : "process");
    }
}

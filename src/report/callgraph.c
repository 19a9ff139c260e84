/* Call trees. They are flat lists in every format, since JSON readers cannot nest 8,000 levels. */
#include "header.h"

/* Deeper lines give their depth as a number, or text would grow with the square of the depth. */
#define MAX_INDENT 48

typedef struct {
    Column all[11];
} NodeColumns;

/* For a profile that counts calls, text omits the percentages, which could be taken for counts. */
static NodeColumns node_columns(const CallTree *tree)
{
    const bool counts = tree->counts != CALLS_NOT_COUNTED;
    return (NodeColumns){{
        {.key = "id"},
        {.key = "parent"},
        {.key = "depth"},
        {.key = "name"},
        {counts ? "calls" : NULL, counts ? "calls" : NULL, false},
        {"total", counts ? NULL : "total", false},
        {"self", counts ? NULL : "self", false},
        {"module", "module", true},
        {.key = "inlined"},
        {.key = "recursive"},
        {NULL, "function", true},
    }};
}

static void put_node(Document *document, const Window *window, const CallTree *tree, uint32_t index,
                     uint32_t indent)
{
    const CallNode *node = &tree->nodes[index];
    const Function *function = node->function;
    const uint64_t whole = tally_totals(window->tally)->weight;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%*s", (int)MIN(indent, MAX_INDENT), "");
    if (indent > MAX_INDENT)
        g_string_append_printf(line, "(%u) ", node->depth);
    g_string_append_printf(line, "%s%s", node->name, function_marks(function));

    const Cell cells[] = {
        cell_id(index),
        index != CALL_ROOT ? cell_id(node->parent) : NO_CELL,
        cell_id(node->depth),
        cell_text(node->name),
        cell_count(calltree_calls(tree, index)),
        cell_share(node->total, whole),
        cell_share(node->self, whole),
        cell_text(function != NULL ? function->module : ""),
        cell_flag(function != NULL && function->inlined),
        cell_flag(function != NULL && function->recursive),
        cell_text(line->str),
    };
    table_row(document, cells);
}

/* A parent never sorts after its child, so any first part of this order is a tree. */
static int compare_weight(gconstpointer a, gconstpointer b, gpointer user)
{
    const CallNode *nodes = user;
    const uint32_t left = *(const uint32_t *)a;
    const uint32_t right = *(const uint32_t *)b;
    if (nodes[left].total != nodes[right].total)
        return nodes[left].total > nodes[right].total ? -1 : 1;
    return left < right ? -1 : left > right;
}

/* A flag for each node, for the caller to free. */
static bool *choose_nodes(const Output *output, const CallTree *tree, const TreeOptions *options)
{
    const double least = (double)tree->nodes[CALL_ROOT].total * options->min_percent / 100;
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < tree->count; i++)
        if ((double)tree->nodes[i].total >= least &&
            (options->max_depth == 0 || tree->nodes[i].depth <= options->max_depth))
            g_array_append_val(wanted, i);

    const size_t count = rows_allowed(output, wanted->len);
    if (count < wanted->len)
        g_array_sort_with_data(wanted, compare_weight, tree->nodes);
    bool *chosen = g_new0(bool, tree->count);
    for (size_t i = 0; i < count; i++)
        chosen[g_array_index(wanted, uint32_t, i)] = true;
    return chosen;
}

void report_tree(const Output *output, const Window *window, const CallTree *tree,
                 const TreeOptions *options)
{
    g_autofree bool *chosen = choose_nodes(output, tree, options);
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, "direction", NULL, cell_text(options->direction));

    const NodeColumns columns = node_columns(tree);
    table_begin(document, "nodes", columns.all, G_N_ELEMENTS(columns.all));
    uint32_t shown = 0;
    uint32_t index = CALL_ROOT;
    do {
        if (chosen[index]) {
            put_node(document, window, tree, index, tree->nodes[index].depth);
            shown++;
        }
        index = calltree_next(tree, index, chosen[index]);
    } while (index != CALL_NONE);
    table_end(document);
    rows_put_omitted(document, tree->count - shown, "--min-percent 0 --depth 0 --limit 0");
}

void report_critical_path(const Output *output, const Window *window, const CallTree *tree)
{
    g_autoptr(GArray) path = calltree_critical_path(tree);
    const uint32_t root = CALL_ROOT;
    if (tree->nodes[root].function != NULL)
        g_array_prepend_val(path, root);
    const size_t count = rows_allowed(output, path->len);

    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    const NodeColumns columns = node_columns(tree);
    table_begin(document, "path", columns.all, G_N_ELEMENTS(columns.all));
    for (size_t i = 0; i < count; i++)
        put_node(document, window, tree, g_array_index(path, uint32_t, i), 0);
    table_end(document);
    rows_put_omitted(document, path->len - count, "--limit 0");
}

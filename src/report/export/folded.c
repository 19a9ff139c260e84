/* One line for each stack: `process;root;…;leaf WEIGHT`. */
#include <inttypes.h>

#include "drilltop/base/text.h"
#include "drilltop/query/calltree.h"
#include "exporters.h"

void folded_write(FILE *file, const Export *export)
{
    const Window *window = export->window;
    g_autoptr(CallTree) tree = calltree_top_down(window->tally, true);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree size_t *line_lengths = g_new0(size_t, tree->count);

    for (uint32_t index = calltree_next(tree, CALL_ROOT, true); index != CALL_NONE;
         index = calltree_next(tree, index, true)) {
        const CallNode *node = &tree->nodes[index];
        g_string_truncate(line, line_lengths[node->parent]);
        if (node->parent != CALL_ROOT)
            g_string_append_c(line, ';');
        /* The format has no escape for its separator. */
        g_autofree char *name = g_strdelimit(text_safe(node->name, false), ";", ':');
        g_string_append(line, name[0] != '\0' ? name : "[unnamed]");
        line_lengths[index] = line->len;
        if (node->self > 0)
            fprintf(file, "%s %" PRIu64 "\n", line->str, node->self);
    }
}

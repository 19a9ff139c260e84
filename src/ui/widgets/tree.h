/*
 * A call tree as rows that open and close. What is open and chosen is kept when the data changes.
 */
#pragma once

#include "drilltop/query/calltree.h"
#include "list.h"

/* Starts zeroed. The root has no row. */
typedef struct {
    CallTree *calls;
    uint64_t *paths;
    GHashTable *open; /* of uint64_t paths */
    GArray *rows;     /* of uint32_t nodes */
    GArray *critical; /* the critical path while it is marked; else NULL */
    uint64_t chosen_path;
    /* It leads from callees to callers, so rows have a share but no self. */
    bool upward;
    RowList list;
} TreeWidget;

/* Takes ownership of `calls`. The previous tree's tally may be gone already. */
void tree_load(TreeWidget *tree, CallTree *calls);
void tree_clear(TreeWidget *tree);

/* NULL in an empty tree. */
const CallNode *tree_chosen(const TreeWidget *tree);
/* Opens the branches above the node, and chooses it. */
void tree_reveal(TreeWidget *tree, uint32_t node);
/* Opens the first row, and below it as far as most of the weight goes one way. */
void tree_open_first(TreeWidget *tree);
/* Opens and marks the critical path, closes all else, and chooses the path's end. */
void tree_show_critical_path(TreeWidget *tree);

bool tree_request(TreeWidget *tree, Request request);
/* As list_mouse(). */
bool tree_mouse(TreeWidget *tree, const Mouse *mouse);
/* Draws a heading with `title`, then rows. Shares are of `weight`, and bars of the root. */
void tree_draw(TreeWidget *tree, Canvas *canvas, Rect area, const char *title, uint64_t weight,
               const char *search);

/*
 * A tab is one way to look at the samples of a window of time: a table, a tree, a flame graph. Each
 * is a TabClass, which declares what it needs and can do, and is listed in views/window.c. The
 * window owns the tally and the drilling down; a tab only says which item the user is on.
 */
#pragma once

#include "../app/view.h"
#include "../state/scope.h"
#include "drilltop/query/calltree.h"
#include "drilltop/query/diff.h"
#include "drilltop/query/hotspots.h"

/* What a tab is given. The tally has samples, and lasts until the tab's next `load`. */
typedef struct {
    const Tally *tally;
    const Profile *profile;
    const char *search;
    GroupBy group;            /* the grouping to start with */
    const Function *function; /* the one that the user came with, or else the hottest; or NULL */
    Store *store;
    const Scope *scope; /* what the tally was made from */
    Query query;        /* the scope as a query */
    /* The place in `function` that the user came from, as in a Filter; else NULL and 0. */
    const char *line;
    uint64_t address;
    bool arriving; /* the user has just come to the tab, rather than the tally changing under it */
    App *app;
    const Diff *diff; /* in the diff view, whose later side has this tally; else NULL */
} TabContext;

/* The row or box that the user is on. */
typedef struct {
    char *name;               /* for the caller to free; NULL where there is none */
    const Function *function; /* NULL unless it is one */
    GroupBy next_group;       /* how to group the window that it opens */
    const char *profile;      /* its profile, where that is not the window's */
} TabItem;

/* What a tab needs or does differently from the others. */
typedef enum {
    TAB_NEEDS_NO_SAMPLES = 1 << 0, /* its context may have no tally and no profile */
    TAB_NEEDS_FUNCTION = 1 << 1,   /* without one that the user chose, it gets the hottest */
    TAB_KEEPS_FUNCTION = 1 << 2,   /* the next tab gets the same one, whatever row the user is on */
    TAB_CLEARS_SEARCH = 1 << 3,    /* a search for a function's name makes no sense inside it */
    TAB_WARNS_OF_MISSING_NAMES = 1 << 4, /* for any module, not only the chosen row's */
} TabFlag;

typedef struct {
    const char *title;
    Request opened_by;
    /* Whether the run has what it shows; if not, the tab is hidden. NULL is always. */
    bool (*applies)(const App *app);
    uint32_t flags; /* TabFlag bits */
    size_t state_bytes;
    const Hint *hints;
    const Hint *(*changing_hints)(const void *state); /* instead, where they depend on the state */
    /*
     * Called first, and again for each new tally, when the old one is already freed. If a query is
     * interrupted in any operation, nothing is shown, and this is the next to be called.
     */
    void (*load)(void *state, const TabContext *context);
    void (*searched)(void *state, const TabContext *context); /* may be NULL */
    /* Also called on a state that was never loaded, which is all zeros. */
    void (*clear)(void *state);
    void (*draw)(void *state, const TabContext *context, Canvas *canvas, Rect area);
    /* True if it handled the request. For an unhandled Enter, the window opens the chosen item. */
    bool (*request)(void *state, const TabContext *context, Request request);
    /* True for a click that stands for Enter. */
    bool (*mouse)(void *state, const Mouse *mouse);
    /* Also narrows `filter` to the item's samples, with strings borrowed from the tally. */
    TabItem (*chosen_item)(const void *state, Filter *filter);
} TabClass;

extern const TabClass hotspots_tab;
extern const TabClass top_down_tab;
extern const TabClass bottom_up_tab;
extern const TabClass callers_tab;
extern const TabClass flame_tab;
extern const TabClass source_tab;
extern const TabClass loops_tab;
extern const TabClass memory_tab;
extern const TabClass heap_tab;
extern const TabClass processes_tab;
extern const TabClass cpus_tab;

/* A function or a process in a call tree. `node` may be NULL. */
static inline TabItem tab_node_item(const CallNode *node, Filter *filter)
{
    if (node == NULL || (node->function == NULL && node->depth == 0))
        return (TabItem){0};
    if (node->function == NULL) {
        filter->process = node->name;
    } else {
        filter_by_function(filter, node->function->name, node->function->module);
    }
    return (TabItem){g_strdup(node->name), node->function, GROUP_FUNCTION};
}

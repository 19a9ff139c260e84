/* A tab is one way to look at a window's tally. Each is listed in views/window.c. */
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
    GroupBy group;            /* to start with */
    const Function *function; /* the one that the user came with, or else the hottest; or NULL */
    Store *store;
    const Scope *scope; /* behind the tally */
    Query query;        /* the same */
    /* The place in it that the user came with, as a Filter has them; else NULL and 0. */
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
    GroupBy next_group;       /* the grouping that tells most about it */
    const char *profile;      /* that it is about, where that is not the window's */
} TabItem;

/* What a tab needs or does differently from the others. */
typedef enum {
    TAB_NEEDS_NO_SAMPLES = 1 << 0, /* its Drill may have no tally and no profile */
    TAB_NEEDS_FUNCTION = 1 << 1,   /* without one that the user chose, it gets the hottest */
    TAB_KEEPS_FUNCTION = 1 << 2,   /* the next tab gets the same one, whatever row the user is on */
    TAB_CLEARS_SEARCH = 1 << 3,    /* the search that found a function would be in the way in it */
    TAB_WARNS_OF_MISSING_NAMES = 1 << 4, /* even those of modules that the user is not on */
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
     * Called before all else, and again for each new tally, when the old one is already freed. If a
     * query is given up in any operation, nothing is shown, and this is the next to be called.
     */
    void (*load)(void *state, const TabContext *context);
    void (*searched)(void *state, const TabContext *context); /* may be NULL */
    /* Also called on a state that was never loaded, which is all zeros. */
    void (*clear)(void *state);
    void (*draw)(void *state, const TabContext *context, Canvas *canvas, Rect area);
    /* If it leaves REQUEST_ENTER, the window drills down into the subject. */
    bool (*request)(void *state, const TabContext *context, Request request);
    /* True for a click that stands for Enter. */
    bool (*mouse)(void *state, const Mouse *mouse);
    /* Narrows `filter` to the subject's samples, with strings borrowed from the tally. */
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

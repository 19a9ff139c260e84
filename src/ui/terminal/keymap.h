/* Keys map to named requests. Help, the footer's hints and the manual are built from this map. */
#pragma once

#include <stddef.h>

#include "drilltop/base/units.h"

typedef enum {
    REQUEST_NONE,
    REQUEST_LEFT,
    REQUEST_RIGHT,
    REQUEST_UP,
    REQUEST_DOWN,
    REQUEST_PAGE_UP,
    REQUEST_PAGE_DOWN,
    REQUEST_HOME,
    REQUEST_END,
    REQUEST_ENTER,
    REQUEST_BACK,
    REQUEST_SEARCH,
    REQUEST_SELECT,
    REQUEST_SELECT_ALL,
    REQUEST_ZOOM_IN,
    REQUEST_ZOOM_OUT,
    REQUEST_ZOOM_FIT,
    REQUEST_NEXT_SPIKE,
    REQUEST_PREVIOUS_SPIKE,
    REQUEST_BASELINE,
    REQUEST_DIFF,
    REQUEST_CHARTS,
    REQUEST_REMOVE,
    REQUEST_PLAY,
    REQUEST_SLOWER,
    REQUEST_FASTER,
    REQUEST_NEXT_TAB,
    REQUEST_PREVIOUS_TAB,
    REQUEST_GROUP,
    REQUEST_SORT,
    REQUEST_BESIDE,
    REQUEST_CRITICAL_PATH,
    REQUEST_CALLERS,
    REQUEST_FLAME,
    REQUEST_TIMELINE,
    REQUEST_PROCESSES,
    REQUEST_CPUS,
    REQUEST_PANE,
    REQUEST_SOURCE,
    REQUEST_LOOPS,
    REQUEST_NEXT_MODE,
    REQUEST_PREVIOUS_MODE,
    REQUEST_HOTTEST,
    REQUEST_MEMORY,
    REQUEST_DATA,
    REQUEST_PROFILE,
    REQUEST_WRITE,
    REQUEST_OUTPUT,
    REQUEST_NOTICES,
    REQUEST_REDRAW,
    REQUEST_HELP,
    REQUEST_QUIT,
} Request;

#define BINDING_MAX_KEYS 2

typedef struct {
    Request request;
    int keys[BINDING_MAX_KEYS];
    const char *help;
    const char *caption; /* the usual word for it in the footer, or NULL */
    const char *heading; /* starts a new part of the help; else NULL */
} Binding;

/* An entry of the footer: a request, or a pair of opposite ones. A list of them ends in {0}. */
typedef struct {
    Request request;
    const char *caption; /* NULL for the one in the keymap */
    Request opposite;
} Hint;

Request keymap_request(int key);
/* In the order of the help. NULL past the last. */
const Binding *keymap_binding(size_t index);
/* All its keys, in ASCII: "Left, h". */
ShortText keymap_describe(const Binding *binding);
/* The first key of each of the hint's requests, in short: "←→". */
ShortText keymap_hint_keys(const Hint *hint);
const char *keymap_hint_caption(const Hint *hint);

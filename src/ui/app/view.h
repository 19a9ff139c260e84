/* A view fills the screen between the header and the footer. Each is one file in views/. */
#pragma once

#include "../terminal/canvas.h"
#include "../terminal/input.h"
#include "../terminal/keymap.h"

typedef struct App App;
typedef struct View View;

/* Only `draw` and one of the two kinds of hints are required. */
typedef struct {
    Request opened_by; /* for the views that are listed in views/views.c */
    size_t state_bytes;
    bool shows_output; /* it is drawn again when the command prints */
    bool frees_mouse;  /* so that the terminal can select its text for copying */
    /* Fills the zeroed state. */
    void (*open)(View *view, App *app);
    void (*close)(View *view);
    /* Sets `app->waiting` if a query was interrupted whose result the keys need. */
    void (*draw)(View *view, App *app, Rect area);

    /* False leaves the request to the app, for which REQUEST_BACK closes the view. */
    bool (*request)(View *view, App *app, Request request);
    void (*mouse)(View *view, App *app, const Mouse *mouse);
    /* The search text has changed. Only views that have this can be searched. */
    void (*searched)(View *view, App *app);
    /* The most useful first: the footer drops those that do not fit. */
    const Hint *hints;
    const Hint *(*changing_hints)(const View *view, const App *app); /* used where that is NULL */
} ViewClass;

struct View {
    const ViewClass *class;
    void *state;
    GString *search;
};

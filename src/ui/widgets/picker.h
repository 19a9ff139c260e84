/*
 * A list of the rows that match a search. The selection follows its row when new data reorders
 * them.
 */
#pragma once

#include "list.h"

/* The row's searchable text, which also identifies the row. The caller frees it. */
typedef char *(*RowText)(const void *row, const void *user);

/* Starts zeroed. */
typedef struct {
    GArray *rows; /* copies of those that match; NULL until it is filled */
    RowList list;
    RowText text;
    const void *user;
    guint chosen_key; /* a hash of the chosen row's text; 0 stays on the top row */
} Picker;

/* The rows of the last call may be gone already. `user` is borrowed. */
void picker_fill(Picker *picker, GArray *rows, const char *search, RowText text, const void *user);
/* Frees the rows, but remembers the chosen one for the next fill. */
void picker_clear(Picker *picker);
/* Makes the next fill choose the top row. */
void picker_rewind(Picker *picker);

/* NULL past the last. */
const void *picker_row(const Picker *picker, guint index);
const void *picker_chosen(const Picker *picker);

/* As list_request() and list_mouse(). */
bool picker_request(Picker *picker, Request request);
bool picker_mouse(Picker *picker, const Mouse *mouse);

/* Says so, under the heading in `area`, where a search has left no row. */
void picker_draw_no_match(const Picker *picker, Canvas *canvas, Rect area, const char *search);

/* Removes the rows that a search does not find. An empty search finds all. */
void picker_keep_matches(GArray *rows, const char *search, RowText text, const void *user);

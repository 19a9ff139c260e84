/* The chosen row and the scroll position of anything that is shown as rows. */
#pragma once

#include "../terminal/canvas.h"
#include "../terminal/input.h"
#include "../terminal/keymap.h"

/* All zeros is an empty list. */
typedef struct {
    guint count;
    guint chosen;
    guint top;
    Rect area;         /* where it was last laid out */
    bool only_scrolls; /* it is text, in which no row is chosen */
    bool unfocused;    /* another list has the keys, so the chosen row is not marked */
} RowList;

/* Keeps the chosen row inside `count` rows, and in view. */
void list_layout(RowList *list, guint count, Rect area);
/* The line of a row from `top` on; false past the last that shows. It marks the chosen row. */
bool list_line(const RowList *list, Canvas *canvas, guint row, Rect *line);
/* False for a request that is not a move. */
bool list_request(RowList *list, Request request);
/* True for a click on the row that was chosen already, which stands for Enter. */
bool list_mouse(RowList *list, const Mouse *mouse);

/* What the views that only show text have in common. Their state starts with a Pager. */
#pragma once

#include "../app/app.h"
#include "../widgets/list.h"

typedef struct {
    RowList list;
    Rect area;
    guint line_count; /* added so far in this frame */
} Pager;

/* A frame adds all its lines between these two, and only those in view are drawn. */
void pager_begin(Pager *pager, Canvas *canvas, Rect area, const char *title);
void pager_end(Pager *pager, Canvas *canvas);
/* Where to draw the next line. It is empty for one that is out of view. */
Rect pager_add_line(Pager *pager);
void pager_add_paragraph(Pager *pager, Canvas *canvas, Role role, const char *raw);

bool pager_request(View *view, App *app, Request request);
void pager_mouse(View *view, App *app, const Mouse *mouse);
extern const Hint pager_hints[];

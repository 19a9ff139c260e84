#include "pager.h"

void pager_begin(Pager *pager, Canvas *canvas, Rect area, const char *title)
{
    Rect line = rect_take_top(&area, 1);
    canvas_printf(canvas, &line, ROLE_TITLE, " %s", title);
    pager->list.only_scrolls = true;
    list_layout(&pager->list, pager->list.count, area);
    rect_take_left(&area, 1);
    rect_take_right(&area, 1);
    pager->area = area;
    pager->line_count = 0;
}

void pager_end(Pager *pager, Canvas *canvas)
{
    list_layout(&pager->list, pager->line_count, pager->list.area);
    /* For the marks that say that there is more. */
    Rect line;
    for (guint row = pager->list.top; list_line(&pager->list, canvas, row, &line);)
        row++;
}

Rect pager_add_line(Pager *pager)
{
    const guint row = pager->line_count++ - pager->list.top;
    if (row >= (guint)pager->area.height)
        return (Rect){0};
    return (Rect){pager->area.x, pager->area.y + (int)row, pager->area.width, 1};
}

void pager_add_paragraph(Pager *pager, Canvas *canvas, Role role, const char *raw)
{
    g_autoptr(GPtrArray) lines = canvas_wrap(canvas, raw, pager->area.width);
    for (guint i = 0; i < lines->len; i++) {
        Rect line = pager_add_line(pager);
        canvas_symbols(canvas, &line, role, lines->pdata[i]);
    }
}

bool pager_request(View *view, G_GNUC_UNUSED App *app, Request request)
{
    return list_request(&((Pager *)view->state)->list,
                        request == REQUEST_SELECT ? REQUEST_PAGE_DOWN : request);
}

void pager_mouse(View *view, G_GNUC_UNUSED App *app, const Mouse *mouse)
{
    list_mouse(&((Pager *)view->state)->list, mouse);
}

const Hint pager_hints[] = {{REQUEST_UP, "scroll", REQUEST_DOWN}, {REQUEST_BACK}, {0}};

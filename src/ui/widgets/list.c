#include "list.h"

#define WHEEL_ROWS 3

static guint page_rows(const RowList *list)
{
    return (guint)MAX(list->area.height, 1);
}

static void move_to(RowList *list, int64_t row)
{
    const guint page = page_rows(list);
    const guint last_top = list->count > page ? list->count - page : 0;
    const guint last = list->only_scrolls ? last_top : MAX(list->count, 1) - 1;
    list->chosen = (guint)CLAMP(row, 0, (int64_t)last);
    if (list->area.height == 0)
        return;
    if (list->only_scrolls || list->chosen < list->top)
        list->top = list->chosen;
    else if (list->chosen >= list->top + page)
        list->top = list->chosen - page + 1;
    list->top = MIN(list->top, last_top);
}

void list_layout(RowList *list, guint count, Rect area)
{
    list->count = count;
    list->area = area;
    move_to(list, list->chosen);
}

bool list_line(const RowList *list, Canvas *canvas, guint row, Rect *line)
{
    if (row >= list->count || row - list->top >= (guint)list->area.height)
        return false;
    *line = (Rect){list->area.x, list->area.y + (int)(row - list->top), list->area.width, 1};
    if (row == list->chosen && !list->only_scrolls && !list->unfocused)
        canvas_backdrop(canvas, *line, ROLE_ROW);
    const Rect edge = rect_take_right(line, 1);
    if (line->y == list->area.y + list->area.height - 1 && row + 1 < list->count)
        canvas_fill(canvas, edge, ROLE_FAINT, U'▾');
    else if (row == list->top && row > 0)
        canvas_fill(canvas, edge, ROLE_FAINT, U'▴');
    rect_take_left(line, 1);
    return true;
}

bool list_request(RowList *list, Request request)
{
    const int64_t row = list->chosen;
    switch (request) {
    case REQUEST_UP:
    case REQUEST_DOWN:
        move_to(list, request == REQUEST_UP ? row - 1 : row + 1);
        return true;
    case REQUEST_PAGE_UP:
    case REQUEST_PAGE_DOWN:
        move_to(list, request == REQUEST_PAGE_UP ? row - page_rows(list) : row + page_rows(list));
        return true;
    case REQUEST_HOME:
    case REQUEST_END:
        move_to(list, request == REQUEST_HOME ? 0 : list->count);
        return true;
    default:
        return false;
    }
}

bool list_mouse(RowList *list, const Mouse *mouse)
{
    if (mouse->action == MOUSE_WHEEL_UP || mouse->action == MOUSE_WHEEL_DOWN)
        move_to(list, (int64_t)list->chosen +
                          (mouse->action == MOUSE_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS));
    if (mouse->action != MOUSE_PRESS || list->only_scrolls ||
        !rect_holds(list->area, mouse->x, mouse->y))
        return false;
    const guint row = list->top + (guint)(mouse->y - list->area.y);
    const bool again = row == list->chosen;
    if (row < list->count)
        move_to(list, row);
    return again;
}

#include "titles.h"

/* What lies between two tabs: a piece of the rule between spaces or, failing that, a space. */
#define WIDE_GAP 3
#define NARROW_GAP 1

static int width_of(const char *const *titles, size_t first, size_t end, int gap)
{
    int width = 1;
    for (size_t i = first; i < end; i++)
        width += titles[i] != NULL ? (int)strlen(titles[i]) + gap : 0;
    return width;
}

void titles_draw_tabs(Canvas *canvas, Rect *line, const char *const *titles, size_t count,
                      size_t chosen, Rect *places)
{
    const bool wide = width_of(titles, 0, count, WIDE_GAP) <= line->width;
    /* Where even that is too long, the first titles make way for the chosen one. */
    size_t first = 0;
    while (first < chosen && width_of(titles, first, chosen + 1, NARROW_GAP) > line->width)
        first++;
    canvas_fill(canvas, *line, ROLE_LINE, U'─');
    for (size_t i = 0; i < count; i++) {
        places[i] = (Rect){0};
        if (i < first || titles[i] == NULL)
            continue;
        rect_take_left(line, wide);
        places[i] = *line;
        canvas_printf(canvas, line, i == chosen ? ROLE_TITLE : ROLE_FAINT, " %s%s", titles[i],
                      wide ? " " : "");
        places[i].width = MIN(line->x - places[i].x + !wide, places[i].width);
    }
    if (!wide)
        canvas_fill(canvas, rect_take_left(line, 1), ROLE_TEXT, ' ');
    canvas_backdrop(canvas, places[chosen], ROLE_ROW);
}

void titles_draw_modes(Canvas *canvas, Rect line, const char *const *titles, size_t count,
                       size_t chosen, Rect *places)
{
    for (size_t i = 0; i < count; i++) {
        places[i] = line;
        canvas_printf(canvas, &line, i == chosen ? ROLE_ACCENT : ROLE_FAINT,
                      i == chosen ? "[%s]" : " %s ", titles[i]);
        places[i].width = line.x - places[i].x;
    }
}

size_t titles_clicked(const Rect *places, size_t count, const Mouse *mouse)
{
    size_t title = mouse->action == MOUSE_PRESS ? 0 : count;
    while (title < count && !rect_holds(places[title], mouse->x, mouse->y))
        title++;
    return title;
}

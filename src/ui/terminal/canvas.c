#include "canvas.h"

#include <string.h>

#include "drilltop/base/text.h"

Rect rect_take_top(Rect *area, int height)
{
    const Rect part = {area->x, area->y, area->width, CLAMP(height, 0, area->height)};
    area->y += part.height;
    area->height -= part.height;
    return part;
}

Rect rect_take_bottom(Rect *area, int height)
{
    height = CLAMP(height, 0, area->height);
    area->height -= height;
    return (Rect){area->x, area->y + area->height, area->width, height};
}

Rect rect_take_left(Rect *area, int width)
{
    const Rect part = {area->x, area->y, CLAMP(width, 0, area->width), area->height};
    area->x += part.width;
    area->width -= part.width;
    return part;
}

Rect rect_take_right(Rect *area, int width)
{
    width = CLAMP(width, 0, area->width);
    area->width -= width;
    return (Rect){area->x + area->width, area->y, width, area->height};
}

Rect rect_take_line(Rect *area)
{
    Rect line = rect_take_top(area, 1);
    rect_take_left(&line, 1);
    return line;
}

bool rect_holds(Rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

void canvas_reset(Canvas *canvas, int width, int height)
{
    if (width != canvas->width || height != canvas->height)
        canvas->cells = g_renew(ScreenCell, canvas->cells, (size_t)width * (size_t)height);
    *canvas = (Canvas){canvas->cells, width, height, .ascii = canvas->ascii};
    for (int x = 0; x < width; x++)
        canvas->cells[x] = (ScreenCell){.glyph = ' '};
    for (int y = 1; y < height; y++)
        memcpy(canvas_row(canvas, y), canvas->cells, (size_t)width * sizeof(ScreenCell));
}

void canvas_clear(Canvas *canvas)
{
    g_free(canvas->cells);
    *canvas = (Canvas){0};
}

static gunichar ascii_fallback(gunichar symbol)
{
    static const gunichar symbols[] = U"◆─━╌│┌┐┘└┴▏▲▴▾▸›●·…←→↑↓↻–▂▃▅▇█";
    static const char ascii[] = "!-=-|+||++|^^v>>*.~<>^v@-:+*##";
    G_STATIC_ASSERT(G_N_ELEMENTS(symbols) == sizeof ascii);
    for (size_t i = 0; symbols[i] != 0; i++)
        if (symbols[i] == symbol)
            return (gunichar)ascii[i];
    return '?';
}

static bool holds(const Canvas *canvas, int x, int y)
{
    return x >= 0 && x < canvas->width && y >= 0 && y < canvas->height;
}

static void set_cell(Canvas *canvas, int x, int y, Role role, gunichar glyph)
{
    if (!holds(canvas, x, y))
        return;
    ScreenCell *cell = canvas_row(canvas, y) + x;
    /* Half of a wide character cannot stay. */
    if (cell->glyph == GLYPH_TAIL && x > 0)
        cell[-1].glyph = ' ';
    if (x + 1 < canvas->width && cell[1].glyph == GLYPH_TAIL)
        cell[1].glyph = ' ';
    *cell = (ScreenCell){glyph, 0, (uint16_t)role, cell->backdrop};
}

void canvas_put(Canvas *canvas, int x, int y, Role role, gunichar symbol)
{
    set_cell(canvas, x, y, role, canvas->ascii && symbol > 0x7f ? ascii_fallback(symbol) : symbol);
}

void canvas_fill(Canvas *canvas, Rect area, Role role, gunichar symbol)
{
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            canvas_put(canvas, x, y, role, symbol);
}

void canvas_backdrop(Canvas *canvas, Rect area, Role backdrop)
{
    for (int y = area.y; y < area.y + area.height; y++)
        for (int x = area.x; x < area.x + area.width; x++)
            if (holds(canvas, x, y))
                canvas_row(canvas, y)[x].backdrop = (uint16_t)backdrop;
}

static int glyph_width(gunichar glyph)
{
    if (glyph < 0x80)
        return 1;
    return g_unichar_iszerowidth(glyph) ? 0 : g_unichar_iswide(glyph) ? 2 : 1;
}

void canvas_symbols(Canvas *canvas, Rect *line, Role role, const char *safe)
{
    if (line->height <= 0 || line->width <= 0)
        return;
    const bool cut = text_width(safe) > (size_t)line->width;
    ScreenCell *last = NULL;
    for (const char *at = safe; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar glyph = g_utf8_get_char(at);
        const int width = glyph_width(glyph);
        if (width > line->width - cut || !holds(canvas, line->x + MAX(width, 1) - 1, line->y))
            break;
        if (width == 0) {
            if (last != NULL && last->mark == 0)
                last->mark = glyph;
            continue;
        }
        canvas_put(canvas, line->x, line->y, role, glyph);
        if (width == 2)
            set_cell(canvas, line->x + 1, line->y, role, GLYPH_TAIL);
        last = canvas_row(canvas, line->y) + line->x;
        rect_take_left(line, width);
    }
    if (cut)
        canvas_put(canvas, rect_take_left(line, 1).x, line->y, role, U'…');
}

void canvas_text(Canvas *canvas, Rect *line, Role role, const char *raw)
{
    g_autofree char *safe = text_safe(raw, canvas->ascii);
    canvas_symbols(canvas, line, role, safe);
}

void canvas_name(Canvas *canvas, Rect *line, Role role, const char *raw)
{
    g_autofree char *safe = text_safe(raw, canvas->ascii);
    const char *tail = safe;
    int width = (int)text_width(safe);
    if (width > line->width) {
        Rect head = rect_take_left(line, line->width * 2 / 5 + 1);
        canvas_symbols(canvas, &head, role, safe);
        for (; width > line->width && *tail != 0; tail = g_utf8_next_char(tail))
            width -= glyph_width(g_utf8_get_char(tail));
    }
    canvas_symbols(canvas, line, role, tail);
}

void canvas_printf(Canvas *canvas, Rect *line, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    canvas_text(canvas, line, role, raw);
}

void canvas_text_right(Canvas *canvas, Rect *line, Role role, const char *raw)
{
    g_autofree char *safe = text_safe(raw, canvas->ascii);
    Rect part = rect_take_right(line, (int)text_width(safe));
    canvas_symbols(canvas, &part, role, safe);
}

void canvas_column(Canvas *canvas, Rect *line, int width, Role role, const char *raw)
{
    Rect column = rect_take_left(line, width);
    canvas_text(canvas, &column, role, raw);
    rect_take_left(line, 1);
}

void canvas_number(Canvas *canvas, Rect *line, int width, Role role, const char *raw)
{
    Rect column = rect_take_left(line, width);
    canvas_text_right(canvas, &column, role, raw);
    rect_take_left(line, 1);
}

/*
 * Where the first line of `text` ends. What follows a colon is often a command to copy, so a line
 * ends at the colon rather than inside what comes after it, if that then fits on one line.
 */
static const char *line_end(const char *text, int width)
{
    const char *space = NULL;
    const char *colon = NULL;
    const char *at = text;
    for (int used = 0; *at != '\0'; at = g_utf8_next_char(at)) {
        if (*at == ' ' && at > text) {
            space = at;
            colon = at[-1] == ':' ? at : colon;
        }
        used += glyph_width(g_utf8_get_char(at));
        if (used > width && at > text)
            break;
    }
    if (*at == '\0')
        return at;
    if (colon != NULL && text_width(colon + 1) <= (size_t)width)
        return colon;
    return space != NULL ? space : at;
}

GPtrArray *canvas_wrap(const Canvas *canvas, const char *raw, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *safe = text_safe(raw, canvas->ascii);
    const char *at = safe;
    do {
        const char *end = line_end(at, width);
        g_ptr_array_add(lines, g_strndup(at, (size_t)(end - at)));
        at = *end == ' ' ? end + 1 : end;
    } while (*at != '\0');
    return lines;
}

void canvas_paragraph(Canvas *canvas, Rect *area, Role role, const char *raw)
{
    g_autoptr(GPtrArray) lines = canvas_wrap(canvas, raw, area->width);
    for (guint i = 0; i < lines->len; i++) {
        Rect line = rect_take_top(area, 1);
        canvas_symbols(canvas, &line, role, lines->pdata[i]);
    }
}

/*
 * The grid of cells that views draw on, independent of any terminal. Drawing is clipped. Text is
 * "raw" where it may be untrusted, and is then escaped here; "safe" text has been escaped already,
 * or is our own. Views use Unicode symbols freely: an ASCII canvas replaces them.
 */
#pragma once

#include "theme.h"

typedef struct {
    int x;
    int y;
    int width;
    int height;
} Rect;

/* The right half of a wide character. */
#define GLYPH_TAIL 0

typedef struct {
    gunichar glyph;
    gunichar mark; /* a combining character, or 0 */
    uint16_t role;
    uint16_t backdrop;
} ScreenCell;

typedef struct {
    ScreenCell *cells;
    int width;
    int height;
    bool ascii;
    /* Lets the terminal scroll: since the last frame, `slid` has moved left by `slid_cells`. */
    Rect slid;
    int slid_cells;
} Canvas;

/* Each cuts a part off `area` and returns it. The part is smaller where `area` is. */
Rect rect_take_top(Rect *area, int height);
Rect rect_take_bottom(Rect *area, int height);
Rect rect_take_left(Rect *area, int width);
Rect rect_take_right(Rect *area, int width);
/* The top row, without its first column, which is the margin. */
Rect rect_take_line(Rect *area);
bool rect_holds(Rect area, int x, int y);

/* Blanks the canvas, at a new size if need be. All zeros is an empty canvas. */
void canvas_reset(Canvas *canvas, int width, int height);
void canvas_clear(Canvas *canvas);

static inline ScreenCell *canvas_row(const Canvas *canvas, int y)
{
    return canvas->cells + (size_t)y * (size_t)canvas->width;
}

/* One of drilltop's own symbols, a column wide. */
void canvas_put(Canvas *canvas, int x, int y, Role role, gunichar symbol);
void canvas_fill(Canvas *canvas, Rect area, Role role, gunichar symbol);
void canvas_backdrop(Canvas *canvas, Rect area, Role backdrop);

/* These write at the left of `line` and cut what they used off it. Too long a text ends in "…". */
void canvas_text(Canvas *canvas, Rect *line, Role role, const char *raw);
void canvas_printf(Canvas *canvas, Rect *line, Role role, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* For drilltop's own words and symbols, which an ASCII canvas replaces rather than escapes. */
void canvas_symbols(Canvas *canvas, Rect *line, Role role, const char *safe);
/* For a name whose end matters, as in a::b::c or lib.so+0x1a40: it is cut in the middle. */
void canvas_name(Canvas *canvas, Rect *line, Role role, const char *raw);
/* These use up a column of `width` and the space after it. */
void canvas_column(Canvas *canvas, Rect *line, int width, Role role, const char *raw);
void canvas_number(Canvas *canvas, Rect *line, int width, Role role, const char *raw);
/* Writes at the right of `line`, and cuts that off. */
void canvas_text_right(Canvas *canvas, Rect *line, Role role, const char *raw);

/* Safe lines of at most `width` columns, for the caller to free. */
GPtrArray *canvas_wrap(const Canvas *canvas, const char *raw, int width);
/* Writes wrapped text at the top of `area`, and cuts that off. */
void canvas_paragraph(Canvas *canvas, Rect *area, Role role, const char *raw);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Canvas, canvas_clear)

/* What the launched command has printed. It keeps to the end until the user scrolls away. */
#include "drilltop/base/text.h"
#include "pager.h"

#define SIDEWAYS_CHARACTERS 20

typedef struct {
    Pager pager;
    uint64_t first; /* the number of row 0 when it was last drawn */
    long skipped;   /* characters to the left of the screen */
} OutputView;

static void follow(OutputView *reader, const CommandOutput *output, Rect area)
{
    RowList *list = &reader->pager.list;
    const bool at_end = list->top + (guint)list->area.height >= list->count;
    const uint64_t dropped = output_first(output) - reader->first;
    reader->first = output_first(output);
    list->count = (guint)(output_end(output) - reader->first);
    list->chosen = at_end ? list->count : list->chosen - (guint)MIN(dropped, list->chosen);
    list->area = area;
}

static void draw(View *view, App *app, Rect area)
{
    OutputView *reader = view->state;
    Pager *pager = &reader->pager;
    Canvas *canvas = &app->canvas;
    const uint64_t end = app->output != NULL ? output_end(app->output) : 0;
    if (end > 0)
        follow(reader, app->output, area);
    pager_begin(pager, canvas, area,
                reader->first > 0 ? "Output (the oldest lines are gone)" : "Output");
    if (end == 0)
        pager_add_paragraph(pager, canvas, ROLE_FAINT,
                            app->output != NULL
                                ? "The command has printed nothing so far."
                                : "No command runs. To launch one: drilltop -- COMMAND");
    for (uint64_t number = reader->first; number < end; number++) {
        Rect line = pager_add_line(pager);
        if (line.height == 0)
            continue;
        g_autofree char *safe = text_safe(output_line(app->output, number), canvas->ascii);
        const long skipped = MIN(reader->skipped, g_utf8_strlen(safe, -1));
        canvas_symbols(canvas, &line, ROLE_TEXT, g_utf8_offset_to_pointer(safe, skipped));
    }
    pager_end(pager, canvas);
}

static bool request(View *view, App *app, Request request)
{
    OutputView *reader = view->state;
    if (request != REQUEST_LEFT && request != REQUEST_RIGHT)
        return pager_request(view, app, request);
    reader->skipped += request == REQUEST_LEFT ? -SIDEWAYS_CHARACTERS : SIDEWAYS_CHARACTERS;
    reader->skipped = CLAMP(reader->skipped, 0, OUTPUT_MAX_LINE_BYTES);
    return true;
}

const ViewClass output_view = {
    .opened_by = REQUEST_OUTPUT,
    .state_bytes = sizeof(OutputView),
    .shows_output = true,
    .frees_mouse = true,
    .draw = draw,
    .request = request,
    .hints = pager_hints,
};

/* The keymap, and what the marks on the screen mean. */
#include "pager.h"

#define KEY_COLUMNS 15

static void add_entry(Pager *pager, Canvas *canvas, const char *symbols, const char *meaning)
{
    Rect line = pager_add_line(pager);
    rect_take_left(&line, 2);
    Rect column = rect_take_left(&line, KEY_COLUMNS + 1);
    canvas_symbols(canvas, &column, ROLE_ACCENT, symbols);
    canvas_text(canvas, &line, ROLE_TEXT, meaning);
}

static void add_heading(Pager *pager, Canvas *canvas, const char *heading)
{
    pager_add_line(pager);
    pager_add_paragraph(pager, canvas, ROLE_TITLE, heading);
}

static void draw(View *view, App *app, Rect area)
{
    static const char *const legend[][2] = {
        {"◆", "a spike in one of the charts; n selects the next"},
        {"self, total", "share in the function itself; with all that it calls"},
        {"↻", "the function is recursive, and counts once in a total"},
        {"(i)", "the function is inlined into its caller"},
        {"ingest 4121+", "most of the row is this process's, and others share it"},
        {"lib.so+0x1a40", "a function that has no name; the window says why"},
        {"truncated", "samples whose stack does not reach its root"},
        {"lost, skipped", "samples that were due but not taken"},
        {"[none]", "samples without the label that the rows are grouped by"},
        {"(earlier)", "a command line that may have changed since it was read"},
        {"dirtied", "written to the page cache, to reach the disk later"},
        {"real, too few", "in a diff: not by chance; too few samples to tell"},
        {"·▂▃▅▇", "a CPU under 10%, 35%, 60%, 85%, and above"},
    };
    Pager *pager = view->state;
    Canvas *canvas = &app->canvas;
    pager_begin(pager, canvas, area, "Help");
    pager_add_paragraph(pager, canvas, ROLE_TEXT,
                        "Move to a spike, select it, and press Enter to read what ran then.");
    const Binding *binding = NULL;
    for (size_t i = 0; (binding = keymap_binding(i)) != NULL; i++) {
        if (binding->heading != NULL)
            add_heading(pager, canvas, binding->heading);
        add_entry(pager, canvas, keymap_describe(binding).text, binding->help);
    }
    add_heading(pager, canvas, "Marks");
    for (size_t i = 0; i < G_N_ELEMENTS(legend); i++)
        add_entry(pager, canvas, legend[i][0], legend[i][1]);
    pager_end(pager, canvas);
}

const ViewClass help_view = {
    .opened_by = REQUEST_HELP,
    .state_bytes = sizeof(Pager),
    .draw = draw,
    .request = pager_request,
    .mouse = pager_mouse,
    .hints = pager_hints,
};

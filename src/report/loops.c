/* `loops`: the hottest loops and recursions. */
#include "code_parts.h"

static void put_loop(Document *document, const HotLoop *loop, uint64_t whole)
{
    const SourceFrame *place = &loop->place;
    const bool placed = place->file != NULL;
    const LineText line = line_text(placed ? place->file : "", place->line);
    g_autofree char *name = hot_loop_name(loop);
    ShortText hex;
    table_row(document,
              (Cell[]){cell_text(loop->routine->name), cell_share(loop->heat.self, whole),
                       cell_share(loop->heat.total, whole), cell_count(loop->heat.samples),
                       cell_text(loop->recursion ? "recursion" : "loop"), cell_id(loop->depth),
                       cell_address(loop->header, &hex), cell_text(loop->routine->module_name),
                       cell_text(place->function), cell_text(place->file),
                       placed ? cell_id(place->line) : NO_CELL,
                       cell_text(placed ? line.text : NULL), cell_text(name)});
}

void report_hot_loops(const Output *output, const Window *window, const HotLoops *loops)
{
    static const Column columns[] = {
        {.key = "name"},
        {"self", "self", false},
        {"total", "total", false},
        {"samples", "samples", false},
        {"kind", "kind", true},
        {"depth", "depth", false},
        {"header", "header", false},
        {"module", "module", true},
        {.key = "function"},
        {.key = "file"},
        {.key = "line"},
        {NULL, "line", true},
        {NULL, "function", true},
    };
    const uint64_t whole = tally_totals(window->tally)->weight;
    g_autoptr(Document) document = document_begin(output, DOCUMENT_TABLE);
    header_put_window(document, window);
    document_fact(document, "unexamined", NULL, cell_id(loops->unexamined));
    g_autofree char *caveat = hot_loops_caveat(loops, whole);
    document_line(document, caveat);
    const size_t count = rows_allowed(output, loops->rows->len);
    table_begin(document, "rows", columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < count; i++)
        put_loop(document, &g_array_index(loops->rows, HotLoop, i), whole);
    table_end(document);
    rows_put_omitted(document, loops->rows->len - count, "--limit 0");
}

/* Draws the Source tab, whose state source.c changes. */
#include "../widgets/block_graph.h"
#include "../widgets/captions.h"
#include "../widgets/code_rows.h"
#include "../widgets/titles.h"
#include "code_loading.h"
#include "source_state.h"

#define GRAPH_MIN_COLUMNS 64
#define MARGIN_COLUMNS 15

static void draw_title(SourceTab *tab, Canvas *canvas, Rect *area)
{
    static const char *const titles[MODE_COUNT] = {"lines", "mixed", "assembly", "graph",
                                                   "addresses"};
    const Annotation *annotation = tab->annotation;
    Rect line = rect_take_top(area, 1);
    g_autofree char *shares = g_strdup_printf(
        "  self %s, total %s ", caption_share(annotation->heat.self, tab->sites->weight).text,
        caption_share(annotation->heat.total, tab->sites->weight).text);
    canvas_text_right(canvas, &line, ROLE_TEXT, shares);
    rect_take_left(&line, 1);
    if (tab->history->len > 0)
        canvas_symbols(canvas, &line, ROLE_FAINT, "… › ");
    canvas_name(canvas, &line, ROLE_TITLE, annotation->function);
    canvas_printf(canvas, &line, ROLE_FAINT, "  %s", annotation->module);

    line = rect_take_top(area, 1);
    Rect margin = rect_take_left(&line, MARGIN_COLUMNS + 3);
    canvas_text(canvas, &margin, ROLE_FAINT, tab->mode == MODE_ADDRESSES ? "" : "   self  total");
    titles_draw_modes(canvas, line, titles, MODE_COUNT, tab->mode, tab->titles);
}

/* A note on what is missing at the chosen row, such as debug information; or NULL. */
static const char *find_advice(const SourceTab *tab)
{
    const ListingRow *row = chosen_row(tab);
    if (row == NULL || tab->mode == MODE_ADDRESSES || tab->annotation->pending)
        return NULL;
    const CodeAnswer code = row->piece != NULL ? row->piece->code : (CodeAnswer){0};
    if (code.lack != NULL)
        return code.lack;
    if (tab->mode != tab->place.mode)
        return LISTING_NO_LINES;
    if (tab->mode != MODE_SOURCE && disassembler_failure(tab->disassembler) != NULL)
        return disassembler_failure(tab->disassembler);
    if (tab->mode == MODE_GRAPH && code.graph != NULL && code.graph->irreducible)
        return LISTING_IRREDUCIBLE;
    const Passage *passage = row->step && row->step->line ? row->step->line->passage : row->passage;
    return passage != NULL && tab->mode < MODE_ASSEMBLY ? source_state_advice(passage->source.state)
                                                        : NULL;
}

void source_draw(SourceTab *tab, const TabContext *context, Canvas *canvas, Rect area)
{
    draw_title(tab, canvas, &area);
    caption_draw_note(canvas, &area, ROLE_FAINT, annotation_skid(context->profile));
    caption_draw_note(canvas, &area, ROLE_WARNING, find_advice(tab));
    code_loading_draw_progress(context->app, &area);
    if (tab->mode == MODE_ADDRESSES) {
        address_plot_draw(&tab->plot, canvas, area);
        return;
    }
    const ListingRow *row = chosen_row(tab);
    if (tab->mode == MODE_GRAPH && area.width >= GRAPH_MIN_COLUMNS) {
        Rect side = rect_take_right(&area, area.width / 2);
        rect_take_right(&side, 1);
        if (row != NULL && row->kind == ROW_BLOCK)
            block_graph_draw(canvas, side, tab->annotation, row->step, tab->edge,
                             tab->disassembler);
    }
    code_rows_draw(canvas, area, tab->listing, &tab->list, tab->disassembler, context->search);
}

#include "block_graph.h"

#include <inttypes.h>

#include "code_rows.h"

#define CHIP_COLUMNS 17
/* The box's borders, and on each side a row of blocks and one of arrows. */
#define FRAME_ROWS 6

static int by_target_heat(const void *left, const void *right, void *user)
{
    const Heat *blocks = ((const Piece *)user)->blocks;
    const uint64_t a = blocks[((const Edge *)left)->to].total;
    const uint64_t b = blocks[((const Edge *)right)->to].total;
    return (a < b) - (a > b);
}

GArray *block_graph_edges(const Annotation *annotation, const Step *first)
{
    const Graph *graph = first->piece->code.graph;
    GArray *edges = g_array_new(false, false, sizeof(Edge));
    for (int incoming = 0; incoming <= 1; incoming++) {
        g_array_sort_with_data(edges, by_target_heat, (void *)first->piece);
        for (guint i = 0; i < graph->edges->len; i++) {
            const Edge *edge = &g_array_index(graph->edges, Edge, i);
            const bool wanted = incoming ? edge->to == first->block && edge->from != edge->to
                                         : edge->from == first->block;
            if (wanted && !g_array_index(graph->blocks, Block, edge->from).padding &&
                annotation_block_step(annotation, first->piece, block_graph_neighbour(edge, first)))
                g_array_append_val(edges, *edge);
        }
    }
    return edges;
}

uint32_t block_graph_neighbour(const Edge *edge, const Step *first)
{
    return edge->from == first->block ? edge->to : edge->from;
}

typedef struct {
    Canvas *canvas;
    const Annotation *annotation;
    const Step *first;
    const Edge *edges;
    guint chosen;
} BlockDrawing;

/* The edges from `begin` to before `end`, scrolled so that the chosen one shows. */
static void draw_neighbours(const BlockDrawing *drawing, Rect chips, Rect arrows, guint begin,
                            guint end)
{
    static const char *const kinds[] = {
        [EDGE_NEXT] = "next", [EDGE_JUMP] = "jump", [EDGE_CASE] = "case", [EDGE_GUESS] = "guess"};
    Canvas *canvas = drawing->canvas;
    const Piece *piece = drawing->first->piece;
    const guint room = (guint)MAX((chips.width - 4) / CHIP_COLUMNS, 1);
    const guint count = end - begin;
    if (drawing->chosen >= begin + room && drawing->chosen < end)
        begin = drawing->chosen - room + 1;
    for (guint i = begin; i < MIN(end, begin + room); i++) {
        const uint32_t block = block_graph_neighbour(&drawing->edges[i], drawing->first);
        const uint64_t rank = annotation_rank(drawing->annotation, piece->blocks[block]);
        const Role role = i == drawing->chosen ? ROLE_ACCENT : ROLE_FAINT;
        Rect arrow = rect_take_left(&arrows, CHIP_COLUMNS);
        Rect chip = rect_take_left(&chips, CHIP_COLUMNS);
        canvas_symbols(canvas, &arrow, role, "  ↓ ");
        canvas_text(canvas, &arrow, role, kinds[drawing->edges[i].kind]);
        const Rect whole = chip;
        canvas_printf(canvas, &chip, i == drawing->chosen ? ROLE_TITLE : ROLE_TEXT,
                      "[%" PRIx64 "%s%s]", graph_block_start(piece->code.graph, block),
                      rank > 0 ? " " : "", code_rows_share(drawing->annotation, rank).text);
        if (i == drawing->chosen)
            canvas_backdrop(canvas, (Rect){whole.x, whole.y, chip.x - whole.x, whole.height},
                            ROLE_ROW);
    }
    if (count > room)
        canvas_printf(canvas, &chips, ROLE_FAINT, "+%u", count - room);
}

static void draw_border(Canvas *canvas, Rect line, gunichar left, gunichar right, const char *title)
{
    canvas_fill(canvas, rect_take_left(&line, 1), ROLE_FAINT, left);
    canvas_fill(canvas, rect_take_right(&line, 1), ROLE_FAINT, canvas->ascii ? '+' : right);
    canvas_fill(canvas, line, ROLE_FAINT, U'─');
    if (title != NULL)
        canvas_printf(canvas, &line, ROLE_TITLE, " %s ", title);
}

/* Where not all `count` steps fit, those up to the hottest and just past it. */
static void draw_steps(const BlockDrawing *drawing, Rect area, int count,
                       Disassembler *disassembler)
{
    Canvas *canvas = drawing->canvas;
    const Annotation *annotation = drawing->annotation;
    canvas_fill(canvas, rect_take_left(&area, 1), ROLE_FAINT, U'│');
    canvas_fill(canvas, rect_take_right(&area, 1), ROLE_FAINT, U'│');
    int hottest = count - 1;
    for (int i = 0; i < count; i++)
        if (annotation_rank(annotation, drawing->first[i].heat) >
            annotation_rank(annotation, drawing->first[hottest].heat))
            hottest = i;
    const int top = CLAMP(hottest - area.height * 2 / 3, 0, count - area.height);
    for (int i = top; area.height > 0; i++) {
        const Step *step = &drawing->first[i];
        Rect line = rect_take_top(&area, 1);
        if ((i == top && top > 0) || (area.height == 0 && i + 1 < count))
            canvas_fill(canvas, rect_take_right(&line, 1), ROLE_FAINT, i == top ? U'▴' : U'▾');
        g_autofree char *text = step_text(step, disassembler);
        canvas_number(canvas, &line, 6, ROLE_TEXT,
                      code_rows_share(annotation, annotation_rank(annotation, step->heat)).text);
        canvas_text(canvas, &line, ROLE_TEXT, text);
    }
}

void block_graph_draw(Canvas *canvas, Rect area, const Annotation *annotation, const Step *first,
                      guint chosen, Disassembler *disassembler)
{
    const Graph *graph = first->piece->code.graph;
    g_autoptr(GArray) edges = block_graph_edges(annotation, first);
    const BlockDrawing drawing = {canvas, annotation, first, (const void *)edges->data, chosen};
    guint outgoing = 0;
    while (outgoing < edges->len && drawing.edges[outgoing].from == first->block)
        outgoing++;
    const Step *end = &g_array_index(annotation->steps, Step, first->piece->end_step);
    int count = 0;
    while (first + count < end && first[count].block == first->block)
        count++;

    const int step_rows = MIN(count, MAX(area.height - FRAME_ROWS, 1));
    const Rect above = rect_take_top(&area, 1);
    draw_neighbours(&drawing, above, rect_take_top(&area, 1), outgoing, edges->len);
    g_autofree char *title = g_strdup_printf("%" PRIx64, graph_block_start(graph, first->block));
    draw_border(canvas, rect_take_top(&area, 1), U'┌', U'┐', title);
    draw_steps(&drawing, rect_take_top(&area, step_rows), count, disassembler);
    draw_border(canvas, rect_take_top(&area, 1), U'└', U'┘',
                listing_leave(g_array_index(graph->blocks, Block, first->block).leave));
    const Rect arrows = rect_take_top(&area, 1);
    draw_neighbours(&drawing, rect_take_top(&area, 1), arrows, 0, outgoing);
}

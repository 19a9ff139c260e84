/* A function's control-flow graph for Graphviz. */
#include <inttypes.h>

#include "code_parts.h"
#include "drilltop/base/text.h"

/* Graphviz refuses a string of more than 16 KiB, so each line of a label is a short one. */
#define MAX_LINE_COLUMNS 160

typedef struct {
    FILE *file;
    const Annotation *annotation;
    Disassembler *disassembler;
    uint64_t hottest; /* block's rank */
} Dot;

/* A quoted line that ends in a break to the left. */
static void put_line(FILE *file, const char *raw)
{
    g_autofree char *safe = text_safe(raw, true);
    g_autofree char *cut = text_cut(safe, MAX_LINE_COLUMNS, "...");
    fputc('"', file);
    for (const char *at = cut; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', file);
        fputc(*at, file);
        if (*at == '&')
            fputs("amp;", file);
    }
    fputs("\\l\"", file);
}

static ShortText share_of(const Dot *dot, uint64_t part)
{
    return cell_share(part, dot->annotation->heat.total).shown;
}

static void put_node(const Dot *dot, guint part, const Step *first)
{
    const Piece *piece = first->piece;
    const Graph *graph = piece->code.graph;
    const Heat heat = piece->blocks[first->block];
    const uint64_t start = graph_block_start(graph, first->block);
    const char *leave = listing_leave(g_array_index(graph->blocks, Block, first->block).leave);
    const double warmth = (double)annotation_rank(dot->annotation, heat) / (double)dot->hottest;
    fprintf(dot->file, "    b%u_%" PRIx64 " [fillcolor=\"#ff%02x%02x\", label=", part, start,
            255 - (unsigned)(warmth * 140), 255 - (unsigned)(warmth * 190));
    g_autofree char *title = g_strdup_printf(
        "0x%" PRIx64 "  self %s  total %s%s%s", start, share_of(dot, heat.self).text,
        share_of(dot, heat.total).text, leave != NULL ? "  " : "", leave != NULL ? leave : "");
    put_line(dot->file, title);
    const Step *end = &g_array_index(dot->annotation->steps, Step, piece->end_step);
    for (const Step *step = first; step < end && step->block == first->block; step++) {
        g_autofree char *text = step_text(step, dot->disassembler);
        const uint64_t rank = annotation_rank(dot->annotation, step->heat);
        g_autofree char *line =
            g_strdup_printf("%6s  %s", rank > 0 ? share_of(dot, rank).text : "", text);
        fputs("\n      + ", dot->file);
        put_line(dot->file, line);
    }
    fputs("];\n", dot->file);
}

static void put_edges(const Dot *dot, guint part, const Step *first)
{
    static const char *const styles[] = {
        [EDGE_NEXT] = "",
        [EDGE_JUMP] = " [color=blue]",
        [EDGE_CASE] = " [color=darkgreen]",
        [EDGE_GUESS] = " [style=dashed, label=\"guess\"]",
    };
    const Graph *graph = first->piece->code.graph;
    const Block *block = &g_array_index(graph->blocks, Block, first->block);
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const Edge *edge = &g_array_index(graph->edges, Edge, block->first_edge + i);
        if (annotation_block_step(dot->annotation, first->piece, edge->to) != NULL)
            fprintf(dot->file, "    b%u_%" PRIx64 " -> b%u_%" PRIx64 "%s;\n", part,
                    graph_block_start(graph, edge->from), part, graph_block_start(graph, edge->to),
                    styles[edge->kind]);
    }
}

void report_annotation_dot(FILE *file, const Annotation *annotation)
{
    g_autoptr(Disassembler) disassembler = disassembler_new();
    g_autoptr(Listing) listing = listing_new(annotation, LISTING_BLOCKS, false);
    const Dot dot = {file, annotation, disassembler, MAX(listing->hottest, 1)};
    fputs("digraph code {\n  graph [fontname=monospace, labelloc=t];\n"
          "  node [shape=box, style=filled, fontname=monospace];\n",
          file);
    guint part = 0;
    for (guint i = 0; i < listing->rows->len; i++) {
        const ListingRow *row = &g_array_index(listing->rows, ListingRow, i);
        if (row->kind == ROW_PIECE) {
            g_autofree char *title = listing_text(listing, row, disassembler);
            fprintf(file, "%s  subgraph cluster%u {\n    label=", part > 0 ? "  }\n" : "",
                    part + 1);
            put_line(file, title);
            fputs(";\n", file);
            part++;
        } else if (row->kind == ROW_BLOCK) {
            put_node(&dot, part, row->step);
            put_edges(&dot, part, row->step);
        }
    }
    fputs(part > 0 ? "  }\n}\n" : "}\n", file);
}

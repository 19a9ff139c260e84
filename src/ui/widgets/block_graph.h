/* One basic block as a box, between the blocks that lead to it and those that it leads to. */
#pragma once

#include "../terminal/canvas.h"
#include "drilltop/query/annotation.h"

/* A GArray of the edges out of the step's block, the hottest first, and then of those into it. */
GArray *block_graph_edges(const Annotation *annotation, const Step *first);
/* The block at the other end of one of those. */
uint32_t block_graph_neighbour(const Edge *edge, const Step *first);
/* `chosen` is an index into the edges. */
void block_graph_draw(Canvas *canvas, Rect area, const Annotation *annotation, const Step *first,
                      guint chosen, Disassembler *disassembler);

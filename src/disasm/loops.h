#pragma once

#include "drilltop/disasm/graph.h"

/* Fills in the graph's loops, each block's loop, and whether it is irreducible. */
void loops_find(Graph *graph);

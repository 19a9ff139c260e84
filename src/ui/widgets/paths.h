/* Identifies the nodes of a call tree by their paths, which stay valid when it is rebuilt. */
#pragma once

#include "drilltop/query/calltree.h"

/* For each node, a hash of the names from the root to it. For the caller to free. */
uint64_t *paths_new(const CallTree *tree);
/* The node with that hash, or the root. */
uint32_t paths_find(const CallTree *tree, const uint64_t *paths, uint64_t path);
/* The heaviest node that `search` matches, or the root. */
uint32_t paths_search(const CallTree *tree, const char *search);

#include "paths.h"

#include "captions.h"

uint64_t *paths_new(const CallTree *tree)
{
    uint64_t *paths = g_new0(uint64_t, tree->count);
    for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
        const CallNode *node = &tree->nodes[i];
        const uint64_t module = node->function != NULL ? g_str_hash(node->function->module) : 0;
        const uint64_t mixed = (paths[node->parent] + (module << 32 | g_str_hash(node->name)) + 1) *
                               UINT64_C(0x9e3779b97f4a7c15);
        paths[i] = mixed ^ mixed >> 29;
    }
    return paths;
}

uint32_t paths_find(const CallTree *tree, const uint64_t *paths, uint64_t path)
{
    for (uint32_t i = 0; i < tree->count; i++)
        if (paths[i] == path)
            return i;
    return CALL_ROOT;
}

uint32_t paths_search(const CallTree *tree, const char *search)
{
    uint32_t best = CALL_ROOT;
    for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
        if ((best == CALL_ROOT || tree->nodes[i].total > tree->nodes[best].total) &&
            search_matches(tree->nodes[i].name, search))
            best = i;
    return best;
}

#include "code_map.h"

#include <string.h>

#include "../tables/plain_name.h"
#include "drilltop/base/memory_limit.h"

#define MAX_BYTES (128 << 20)
#define MEMORY_DIVISOR 8
/* A tree node, and malloc's share of it and of the Code. */
#define OVERHEAD_BYTES 64

typedef struct {
    uint64_t start;
    uint64_t end;
    GList link; /* in the map's `unwatched` */
    bool watched;
    char name[];
} CodeRange;

/* Ranges that overlap compare as equal, so a lookup finds any one that overlaps the key. */
static int compare_codes(const void *left, const void *right, G_GNUC_UNUSED void *user)
{
    const CodeRange *a = left;
    const CodeRange *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static size_t cost_bytes(const CodeRange *code)
{
    return sizeof *code + strlen(code->name) + OVERHEAD_BYTES;
}

static bool is_range(uint64_t start, uint64_t size_bytes)
{
    return start + size_bytes > start;
}

CodeMap *code_map_new(void)
{
    CodeMap *map = g_new0(CodeMap, 1);
    map->codes = g_tree_new_full(compare_codes, NULL, g_free, NULL);
    return map;
}

void code_map_free(CodeMap *map)
{
    g_tree_unref(map->codes);
    g_free(map);
}

void code_map_clear(CodeMap *map)
{
    code_map_remove(map, 0, UINT64_MAX);
}

void code_map_remove(CodeMap *map, uint64_t start, uint64_t size_bytes)
{
    const CodeRange range = {.start = start, .end = start + size_bytes};
    CodeRange *old = NULL;
    while (is_range(start, size_bytes) && (old = g_tree_lookup(map->codes, &range)) != NULL) {
        map->lost_watched += old->watched;
        map->size_bytes -= cost_bytes(old);
        if (!old->watched)
            g_queue_unlink(&map->unwatched, &old->link);
        g_tree_remove(map->codes, old);
    }
}

void code_map_add(CodeMap *map, uint64_t start, uint64_t size_bytes, const char *name)
{
    if (!is_range(start, size_bytes) || name[0] == '\0')
        return;
    const size_t name_bytes = strnlen(name, PLAIN_NAME_MAX_BYTES);
    CodeRange *code = g_malloc0(sizeof *code + name_bytes + 1);
    code->start = start;
    code->end = start + size_bytes;
    memcpy(code->name, name, name_bytes);
    code_map_remove(map, start, size_bytes);
    code->link.data = code;
    g_queue_push_tail_link(&map->unwatched, &code->link);
    map->size_bytes += cost_bytes(code);
    g_tree_insert(map->codes, code, code);
    /* No file says when code is freed. The oldest that was never sampled is the likeliest. */
    while (map->size_bytes > memory_share(MAX_BYTES, MEMORY_DIVISOR)) {
        const CodeRange *oldest = g_queue_peek_head(&map->unwatched);
        code_map_remove(map, oldest->start, 1);
        map->overflowed = true;
    }
}

static CodeRange *code_at(const CodeMap *map, uint64_t address)
{
    const CodeRange byte = {.start = address, .end = address + 1};
    return is_range(address, 1) ? g_tree_lookup(map->codes, &byte) : NULL;
}

void code_map_watch(CodeMap *map, uint64_t address)
{
    CodeRange *code = code_at(map, address);
    if (code == NULL || code->watched)
        return;
    code->watched = true;
    g_queue_unlink(&map->unwatched, &code->link);
}

bool code_map_find(const CodeMap *map, uint64_t address, Symbol *symbol)
{
    const CodeRange *code = code_at(map, address);
    if (code == NULL)
        return false;
    *symbol =
        (Symbol){.name = code->name, .start = code->start, .size_bytes = code->end - code->start};
    return true;
}

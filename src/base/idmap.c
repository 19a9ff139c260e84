#include "drilltop/base/idmap.h"

#define FIRST_CAPACITY 64

void idmap_grow(IdMap *map)
{
    const IdMap old = *map;
    map->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    map->slots = g_new0(IdMapSlot, map->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].id != 0)
            *idmap_probe(map, old.slots[i].wide, old.slots[i].narrow) = old.slots[i];
    }
    g_free(old.slots);
}

void idmap_clear(IdMap *map)
{
    g_free(map->slots);
    *map = (IdMap){0};
}

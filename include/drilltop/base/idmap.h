/*
 * An open-addressing hash table from a key of two integers (`wide` and `narrow`) to a nonzero id.
 * It is for code that runs once per stack frame, where GHashTable's allocated keys and indirect
 * calls would dominate. A zeroed IdMap is an empty map.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t wide;
    uint32_t narrow;
    uint32_t id;
} IdMapSlot;

typedef struct {
    IdMapSlot *slots;
    uint32_t capacity;
    uint32_t count;
} IdMap;

void idmap_grow(IdMap *map);
void idmap_clear(IdMap *map);

static inline IdMapSlot *idmap_probe(const IdMap *map, uint64_t wide, uint32_t narrow)
{
    uint64_t hash = (wide ^ (narrow * UINT64_C(0xd6e8feb86659fd93))) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    for (uint32_t at = (uint32_t)(hash >> 32);; at++) {
        IdMapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (slot->id == 0 || (slot->wide == wide && slot->narrow == narrow))
            return slot;
    }
}

/* The key's id, or 0. */
static inline uint32_t idmap_find(const IdMap *map, uint64_t wide, uint32_t narrow)
{
    return map->count == 0 ? 0 : idmap_probe(map, wide, narrow)->id;
}

/* The key's id. A new key gets `fresh_id`, which must not be 0. */
static inline uint32_t idmap_intern(IdMap *map, uint64_t wide, uint32_t narrow, uint32_t fresh_id)
{
    if (map->count >= map->capacity / 8 * 5)
        idmap_grow(map);
    IdMapSlot *slot = idmap_probe(map, wide, narrow);
    if (slot->id == 0) {
        *slot = (IdMapSlot){wide, narrow, fresh_id};
        map->count++;
    }
    return slot->id;
}

/* The same, but new keys get the ids 1, 2, 3 and so on. */
static inline uint32_t idmap_number(IdMap *map, uint64_t wide, uint32_t narrow)
{
    return idmap_intern(map, wide, narrow, map->count + 1);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdMap, idmap_clear)

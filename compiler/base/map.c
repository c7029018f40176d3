#include "compiler/base/map.h"

static MapSlot *find_slot(const Map *map, uint64_t key) {
    size_t mask = map->cap - 1;
    size_t i = (size_t)((key * 0x9e3779b97f4a7c15u) >> 32) & mask;
    while (map->slots[i].key && map->slots[i].key != key) i = (i + 1) & mask;
    return &map->slots[i];
}

static void grow(Arena *arena, Map *map) {
    Map grown = {.cap = map->cap ? 2 * map->cap : 8};
    grown.slots = NEW_ARRAY(arena, MapSlot, grown.cap);
    for (size_t i = 0; i < map->cap; i++) {
        if (!map->slots[i].value) continue;
        *find_slot(&grown, map->slots[i].key) = map->slots[i];
        grown.len++;
    }
    *map = grown;
}

void *map_get_int(const Map *map, uint64_t key) {
    return map->cap ? find_slot(map, key)->value : NULL;
}

void map_put_int(Arena *arena, Map *map, uint64_t key, const void *value) {
    if (4 * map->len >= 3 * map->cap) grow(arena, map);
    MapSlot *slot = find_slot(map, key);
    if (!slot->key) map->len++;
    *slot = (MapSlot){key, (void *)value};
}

bool map_add(Arena *arena, Map *map, const void *key) {
    if (map_get(map, key)) return false;
    map_put(arena, map, key, key);
    return true;
}

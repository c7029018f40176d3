// map.h: a hash map from pointers (or non-zero integers) to pointers. All zeros is empty.
// It cannot be iterated, so no output depends on addresses.
#ifndef ARRC_BASE_MAP_H
#define ARRC_BASE_MAP_H

#include "compiler/base/arena.h"

typedef struct {
    uint64_t key;
    void *value;
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t len, cap;
} Map;

// NULL when the key is absent; storing NULL is how a key is removed.
void *map_get_int(const Map *map, uint64_t key);
void map_put_int(Arena *arena, Map *map, uint64_t key, const void *value);

static inline void *map_get(const Map *map, const void *key) {
    return map_get_int(map, (uintptr_t)key);
}
static inline void map_put(Arena *arena, Map *map, const void *key, const void *value) {
    map_put_int(arena, map, (uintptr_t)key, value);
}
// For a map used as a set. True if the key is new.
bool map_add(Arena *arena, Map *map, const void *key);

// Folds one more word into a hash. Never zero, so the result can be a key.
static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9u + word;
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15u;
    return hash ? hash : 1;
}

#endif

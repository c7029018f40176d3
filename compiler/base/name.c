#include "compiler/base/name.h"

#include <string.h>

typedef struct NameEntry {
    struct NameEntry *same_hash;
    size_t length;
    char text[];
} NameEntry;

Name name_intern(Arena *arena, NameTable *table, const char *text, size_t length) {
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3u;
    hash = hash_mix(hash, 0);
    NameEntry *first = map_get_int(&table->by_hash, hash);
    for (NameEntry *entry = first; entry; entry = entry->same_hash)
        if (entry->length == length && (!length || memcmp(entry->text, text, length) == 0))
            return entry->text;
    NameEntry *entry = arena_alloc(arena, 1, sizeof *entry + length + 1);
    entry->same_hash = first;
    entry->length = length;
    if (length) memcpy(entry->text, text, length);
    map_put_int(arena, &table->by_hash, hash, entry);
    return entry->text;
}

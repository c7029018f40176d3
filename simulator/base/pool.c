// pool.c: chunked allocation, list growth and the hash table.
#include "simulator/base/pool.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
enum { CHUNK_BYTES = 2 * CACHE_LINE }; // One piece to a chunk, so that a sanitizer sees overruns.
#else
enum { CHUNK_BYTES = 1 << 20 };
#endif

struct PoolChunk {
    PoolChunk *next;
    size_t bytes; // Including this header, which takes the first cache line.
};

static char *add_chunk(Pool *pool, size_t bytes) {
    PoolChunk *chunk = pool->spare;
    if (chunk && bytes == CHUNK_BYTES) {
        pool->spare = chunk->next;
    } else {
        chunk = aligned_alloc(CACHE_LINE, bytes);
        if (!chunk) longjmp(*pool->escape, ESCAPE_EXHAUSTED);
    }
    *chunk = (PoolChunk){pool->used, bytes};
    pool->used = chunk;
    return (char *)chunk + CACHE_LINE;
}

void *pool_take(Pool *pool, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 4 / size) longjmp(*pool->escape, ESCAPE_EXHAUSTED);
    size_t bytes = round_up(MAX(count * size, 1), CACHE_LINE);
    if (bytes > CHUNK_BYTES - CACHE_LINE) return add_chunk(pool, bytes + CACHE_LINE);
    if (!pool->next || bytes > (size_t)(pool->end - pool->next)) {
        pool->next = add_chunk(pool, CHUNK_BYTES);
        pool->end = pool->next + CHUNK_BYTES - CACHE_LINE;
    }
    pool->next += bytes;
    return pool->next - bytes;
}

void *pool_zeroed(Pool *pool, size_t count, size_t size) {
    return memset(pool_take(pool, count, size), 0, count * size);
}

char *pool_string(Pool *pool, const char *text, size_t length) {
    return memcpy(pool_zeroed(pool, length + 1, 1), text, length);
}

void pool_rewind(Pool *pool) {
    while (pool->used) {
        PoolChunk *chunk = pool->used;
        pool->used = chunk->next;
        if (chunk->bytes == CHUNK_BYTES) {
            chunk->next = pool->spare;
            pool->spare = chunk;
        } else {
            free(chunk);
        }
    }
    pool->next = pool->end = NULL;
}

void pool_release(Pool *pool) {
    pool_rewind(pool);
    while (pool->spare) {
        PoolChunk *chunk = pool->spare;
        pool->spare = chunk->next;
        free(chunk);
    }
}

void *list_grow(Pool *pool, void *items, size_t *cap, size_t size) {
    size_t grown = MAX(*cap * 2, 8);
    void *moved = pool_take(pool, grown, size);
    if (items) memcpy(moved, items, *cap * size);
    *cap = grown;
    return moved;
}

bool list_reserve(void *items_pointer, size_t len, size_t *cap, size_t size) {
    if (len < *cap) return true;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    size_t grown = MAX(*cap * 2, 8);
    void *moved = realloc(items, grown * size);
    if (!moved) return false;
    memcpy(items_pointer, &moved, sizeof moved);
    *cap = grown;
    return true;
}

// An entry of another generation than its table's is free.
struct TableEntry {
    uint64_t key;
    uint32_t value, generation;
};

static struct TableEntry *probe(const Table *table, uint64_t key) {
    for (size_t i = scramble(key);; i++) {
        struct TableEntry *entry = &table->entries[i & (table->cap - 1)];
        if (entry->generation != table->generation || entry->key == key) return entry;
    }
}

uint32_t table_get(const Table *table, uint64_t key) {
    if (!table->len) return 0;
    const struct TableEntry *entry = probe(table, key);
    return entry->generation == table->generation ? entry->value : 0;
}

static void grow_table(Pool *pool, Table *table) {
    Table old = *table;
    table->cap = MAX(old.cap * 2, 64);
    table->entries = POOL_NEW(pool, struct TableEntry, table->cap);
    table->generation = MAX(old.generation, 1);
    for (size_t i = 0; i < old.cap; i++)
        if (old.entries[i].generation == old.generation)
            *probe(table, old.entries[i].key) = old.entries[i];
}

uint32_t *table_slot(Pool *pool, Table *table, uint64_t key) {
    if (table->len * 2 >= table->cap) grow_table(pool, table);
    struct TableEntry *entry = probe(table, key);
    if (entry->generation != table->generation) {
        *entry = (struct TableEntry){key, 0, table->generation};
        table->len++;
    }
    return &entry->value;
}

void table_clear(Table *table) {
    table->generation++;
    table->len = 0;
}

#include "compiler/base/arena.h"

#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(ARENA_SANITIZED)
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 8 }; // Poisoned after each allocation, so that overruns are seen.
#else
#define ASAN_POISON_MEMORY_REGION(at, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, bytes) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

enum { ALIGNMENT = 8, FIRST_CHUNK_BYTES = 32 << 10, LARGEST_CHUNK_BYTES = 8 << 20 };

struct ArenaChunk {
    ArenaChunk *previous;
};

static void add_chunk(Arena *arena, size_t at_least) {
    size_t bytes = arena->reserved < FIRST_CHUNK_BYTES ? FIRST_CHUNK_BYTES : arena->reserved;
    if (bytes > LARGEST_CHUNK_BYTES) bytes = LARGEST_CHUNK_BYTES;
    if (bytes < at_least) bytes = at_least;
    ArenaChunk *chunk = calloc(1, sizeof *chunk + bytes);
    if (!chunk) longjmp(*arena->escape, UNWIND_EXHAUSTED);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->next = (char *)(chunk + 1);
    arena->end = arena->next + bytes;
    arena->reserved += bytes;
    ASAN_POISON_MEMORY_REGION(arena->next, bytes);
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        longjmp(*arena->escape, UNWIND_EXHAUSTED);
    size_t padded = (bytes + GUARD_BYTES + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->next || padded > (size_t)(arena->end - arena->next)) add_chunk(arena, padded);
    char *result = arena->next;
    arena->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(result, bytes);
    return result;
}

void *arena_copy(Arena *arena, const void *from, size_t count, size_t size) {
    void *to = arena_alloc(arena, count, size);
    return count ? memcpy(to, from, count * size) : to;
}

char *arena_string(Arena *arena, const char *from, size_t length) {
    char *to = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(to, from, length) : to;
}

void arena_release(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    *arena = (Arena){.escape = arena->escape};
}

void *vec_regrow(Arena *arena, void *items, size_t len, size_t *cap, size_t size) {
    *cap = len < 2 ? 2 : 2 * len;
    void *grown = arena_alloc(arena, *cap, size);
    return items && len ? memcpy(grown, items, len * size) : grown;
}

// arena.h: memory that lives as long as one compilation or one pass, and arrays that grow in it.
// Allocations are zeroed and never NULL: exhaustion unwinds to the API entry, which frees the
// arena.
#ifndef ARRC_BASE_ARENA_H
#define ARRC_BASE_ARENA_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { UNWIND_NONE, UNWIND_REJECTED, UNWIND_FAULT, UNWIND_EXHAUSTED } Unwind;

typedef struct ArenaChunk ArenaChunk;
typedef struct {
    ArenaChunk *chunks;
    char *next, *end;
    size_t reserved;
    jmp_buf *escape; // Receives UNWIND_EXHAUSTED.
} Arena;

void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *from, size_t count, size_t size);
// A zero-terminated copy of `length` bytes.
char *arena_string(Arena *arena, const char *from, size_t length);
// Frees everything; the arena can be used again.
void arena_release(Arena *arena);

#define NEW(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, count, sizeof(T)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// A growable array; all zeros is empty. Copies of the struct share their items, so only one of
// them may be pushed to. The macros evaluate `v` repeatedly, and PUSH may move `at`.
#define VEC(T)                                                                                     \
    struct {                                                                                       \
        T *at;                                                                                     \
        size_t len, cap;                                                                           \
    }
// `item` is evaluated before the length grows, and must not itself push to `v`.
#define PUSH(arena, v, ...)                                                                        \
    ((v)->at = vec_grow(arena, (v)->at, (v)->len, &(v)->cap, sizeof *(v)->at),                     \
     (v)->at[(v)->len] = (__VA_ARGS__), (void)(v)->len++)
#define PUSH_ALL(arena, v, more)                                                                   \
    for (size_t pushed_ = 0, count_ = (more).len; pushed_ < count_; pushed_++)                     \
    PUSH(arena, v, (more).at[pushed_])
#define LAST(v) ((v).at[(v).len - 1])
// Loops over the indices of a vector.
#define EACH(i, v) for (size_t i = 0; i < (v).len; i++)
#define EACH_REVERSE(i, v) for (size_t i = (v).len; i-- > 0;)

void *vec_regrow(Arena *arena, void *items, size_t len, size_t *cap, size_t size);
static inline void *vec_grow(Arena *arena, void *items, size_t len, size_t *cap, size_t size) {
    return items && len < *cap ? items : vec_regrow(arena, items, len, cap, size);
}

#endif

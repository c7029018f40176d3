// pool.h: memory that lives as long as a module or a launch, and containers that grow in it.
// The simulator stands alone, so it shares no allocator with the compiler whose output it checks.
#ifndef ARRSIM_POOL_H
#define ARRSIM_POOL_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

// Why loading a module or running a launch was abandoned; the value that longjmp carries.
enum { ESCAPE_REPORTED = 1, ESCAPE_EXHAUSTED };

typedef struct PoolChunk PoolChunk;
typedef struct {
    PoolChunk *used, *spare;
    char *next, *end;
    jmp_buf *escape; // Receives ESCAPE_EXHAUSTED, so allocations are never NULL.
} Pool;

void *pool_take(Pool *pool, size_t count, size_t size); // Contents undefined.
void *pool_zeroed(Pool *pool, size_t count, size_t size);
char *pool_string(Pool *pool, const char *text, size_t length);
// Ends all allocations but keeps their memory, which spares the next launch the page faults.
void pool_rewind(Pool *pool);
void pool_release(Pool *pool);

#define POOL_NEW(pool, T, count) ((T *)pool_zeroed(pool, count, sizeof(T)))

// A growable array; all zeros is empty. APPEND may move `at`.
#define LIST(T)                                                                                    \
    struct {                                                                                       \
        T *at;                                                                                     \
        size_t len, cap;                                                                           \
    }
#define APPEND(pool, list, ...)                                                                    \
    ((list)->at = (list)->len < (list)->cap                                                        \
                      ? (list)->at                                                                 \
                      : list_grow(pool, (list)->at, &(list)->cap, sizeof *(list)->at),             \
     (list)->at[(list)->len] = (__VA_ARGS__), (void)(list)->len++)
#define EACH(i, list) for (size_t i = 0; i < (list).len; i++)
__attribute__((returns_nonnull)) void *list_grow(Pool *pool, void *items, size_t *cap, size_t size);

// Makes room for one more item in a LIST that lives on the heap; false if there is none.
#define RESERVE(list) list_reserve(&(list)->at, (list)->len, &(list)->cap, sizeof *(list)->at)
bool list_reserve(void *items_pointer, size_t len, size_t *cap, size_t size);

// A hash table from integers to integers, in which an absent key reads as 0. All zeros is empty.
typedef struct {
    struct TableEntry *entries;
    size_t len, cap;
    uint32_t generation;
} Table;

uint32_t table_get(const Table *table, uint64_t key);
uint32_t *table_slot(Pool *pool, Table *table, uint64_t key); // Valid until the next call.
void table_clear(Table *table);                               // Takes constant time.

static inline uint64_t round_up(uint64_t n, uint64_t unit) { return (n + unit - 1) / unit * unit; }

// A bijection that spreads every input bit over the result: the SplitMix64 finaliser.
static inline uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

#endif

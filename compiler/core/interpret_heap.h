// interpret_heap.h: the reference interpreter's values. An array is an immutable, counted
// description of where its elements are; views share their owner's elements.
#ifndef ARRC_CORE_INTERPRET_HEAP_H
#define ARRC_CORE_INTERPRET_HEAP_H

#include "compiler/core/prim.h"

typedef struct HeapArray HeapArray;
struct HeapArray {
    HeapArray *previous, *next, *owner; // An array that is not a view owns itself.
    size_t references;
    PrimType elem;
    size_t rank, item_bytes;
    bool stray; // A view that reaches outside its array: harmless until it is used.
    int64_t offset, *dims, *strides;
    unsigned char *items;
    bool *blank; // On an owner, for each element; NULL if none is blank.
    int64_t layout[];
};

// Every live array, so that all can be freed whatever the counts say.
typedef struct {
    HeapArray *first;
    bool exhausted;
    size_t refused_count, refused_size; // Of the items that there was no room for.
    uint64_t copied;                    // Elements, ever.
} Heap;

// A scalar, or a reference to an array. Blankness spreads to whatever is computed from it, because
// merely moving a blank element, such as a sum's unused payload, is no fault.
typedef struct {
    uint64_t bits;
    HeapArray *array;
    bool blank;
} Cell;

// These three return NULL and set `exhausted` when memory runs out.
// Row-major and zeroed.
HeapArray *heap_new(Heap *heap, PrimType elem, size_t rank, const int64_t *dims, bool blank);
// With zero dimensions and strides, for the caller to fill in.
HeapArray *heap_view(Heap *heap, HeapArray *array, size_t rank);
HeapArray *heap_copy(Heap *heap, const HeapArray *array);
void heap_release(Heap *heap, HeapArray *array);
void heap_free_all(Heap *heap);

int64_t heap_count(const HeapArray *array);
bool heap_has_blank(const HeapArray *dense);
// `place` counts elements from the start of the owner.
Cell heap_read(const HeapArray *array, int64_t place);
void heap_write(Heap *heap, const HeapArray *array, int64_t place, Cell cell);
// The place of element `number`, in row-major order, within the axes from `axis` on.
int64_t heap_place(const HeapArray *array, size_t axis, int64_t number);
// Stores a scalar, or an array that has the shape of the last axes of `to`, starting at `place`.
void heap_store(Heap *heap, const HeapArray *to, int64_t place, Cell value);

#endif

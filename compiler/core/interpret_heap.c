// interpret_heap.c: counted, strided arrays for the reference interpreter.
#include "compiler/core/interpret_heap.h"

#include <stdlib.h>
#include <string.h>

static void *allocate(Heap *heap, size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (memory) return memory;
    heap->exhausted = true;
    heap->refused_count = count;
    heap->refused_size = size;
    return NULL;
}

static HeapArray *describe(Heap *heap, PrimType elem, size_t rank) {
    HeapArray *array = allocate(heap, 1, sizeof *array + 2 * rank * sizeof(int64_t));
    if (!array) return NULL;
    array->next = heap->first;
    if (heap->first) heap->first->previous = array;
    heap->first = array->owner = array;
    array->references = 1;
    array->elem = elem;
    array->item_bytes = prim_type_bytes(elem);
    array->rank = rank;
    array->dims = array->layout;
    array->strides = array->layout + rank;
    return array;
}

// Saturates, so that an absurd shape exhausts memory instead of wrapping.
int64_t heap_count(const HeapArray *array) {
    int64_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        if (__builtin_mul_overflow(count, array->dims[axis], &count)) count = INT64_MAX;
    return count;
}

HeapArray *heap_new(Heap *heap, PrimType elem, size_t rank, const int64_t *dims, bool blank) {
    HeapArray *array = describe(heap, elem, rank);
    if (!array) return NULL;
    uint64_t stride = 1;
    for (size_t axis = rank; axis-- > 0;) {
        array->dims[axis] = dims[axis];
        array->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)dims[axis];
    }
    size_t count = (size_t)heap_count(array);
    array->items = allocate(heap, count, array->item_bytes);
    if (blank && array->items) array->blank = allocate(heap, count, sizeof(bool));
    if (heap->exhausted) {
        heap_release(heap, array);
        return NULL;
    }
    if (array->blank) memset(array->blank, true, count);
    return array;
}

HeapArray *heap_view(Heap *heap, HeapArray *array, size_t rank) {
    HeapArray *view = describe(heap, array->elem, rank);
    if (!view) return NULL;
    view->owner = array->owner;
    view->owner->references++;
    view->items = array->items;
    view->offset = array->offset;
    view->stray = array->stray;
    return view;
}

HeapArray *heap_copy(Heap *heap, const HeapArray *array) {
    HeapArray *copy = heap_new(heap, array->elem, array->rank, array->dims, false);
    if (copy) heap_store(heap, copy, 0, (Cell){.array = (HeapArray *)array});
    return copy;
}

static void destroy(Heap *heap, HeapArray *array) {
    if (array->previous) array->previous->next = array->next;
    if (array == heap->first) heap->first = array->next;
    if (array->next) array->next->previous = array->previous;
    if (array->owner == array) free(array->items);
    free(array->blank);
    free(array);
}

void heap_release(Heap *heap, HeapArray *array) {
    if (!array || --array->references) return;
    if (array->owner != array) heap_release(heap, array->owner);
    destroy(heap, array);
}

void heap_free_all(Heap *heap) {
    while (heap->first) destroy(heap, heap->first);
}

bool heap_has_blank(const HeapArray *dense) {
    return dense->blank && memchr(dense->blank, true, (size_t)heap_count(dense));
}

Cell heap_read(const HeapArray *array, int64_t place) {
    const void *items = array->items;
    const bool *blank = array->owner->blank;
    Cell cell = {.blank = blank && blank[place]};
    switch (array->item_bytes) {
    case 1: cell.bits = ((const uint8_t *)items)[place]; break;
    case 2: cell.bits = ((const uint16_t *)items)[place]; break;
    case 4: cell.bits = ((const uint32_t *)items)[place]; break;
    default: cell.bits = ((const uint64_t *)items)[place]; break;
    }
    return cell;
}

void heap_write(Heap *heap, const HeapArray *array, int64_t place, Cell cell) {
    void *items = array->items;
    switch (array->item_bytes) {
    case 1: ((uint8_t *)items)[place] = (uint8_t)cell.bits; break;
    case 2: ((uint16_t *)items)[place] = (uint16_t)cell.bits; break;
    case 4: ((uint32_t *)items)[place] = (uint32_t)cell.bits; break;
    default: ((uint64_t *)items)[place] = cell.bits; break;
    }
    HeapArray *owner = array->owner;
    if (cell.blank && !owner->blank)
        owner->blank = allocate(heap, (size_t)heap_count(owner), sizeof(bool));
    if (owner->blank) owner->blank[place] = cell.blank;
}

int64_t heap_place(const HeapArray *array, size_t axis, int64_t number) {
    int64_t place = 0;
    for (size_t k = array->rank; k-- > axis;) {
        place += number % array->dims[k] * array->strides[k];
        number /= array->dims[k];
    }
    return place;
}

static void copy_axes(Heap *heap, const HeapArray *to, int64_t to_place, const HeapArray *from,
                      int64_t from_place, size_t axis) {
    int64_t to_stride = to->strides[to->rank - from->rank + axis];
    for (int64_t i = 0; i < from->dims[axis]; i++) {
        int64_t source = from_place + i * from->strides[axis], target = to_place + i * to_stride;
        if (axis + 1 < from->rank)
            copy_axes(heap, to, target, from, source, axis + 1);
        else
            heap_write(heap, to, target, heap_read(from, source));
    }
}

void heap_store(Heap *heap, const HeapArray *to, int64_t place, Cell value) {
    if (value.array) heap->copied += (uint64_t)heap_count(value.array);
    if (!value.array)
        heap_write(heap, to, place, value);
    else if (heap_count(value.array))
        copy_axes(heap, to, place, value.array, value.array->offset, 0);
}

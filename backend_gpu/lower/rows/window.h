// window.h: a stretch of a row in global memory for each thread of a block, and a
// line for it in shared memory. All threads move the stretches together, neighbouring threads on
// neighbouring elements.
#ifndef ARRC_LOWER_ROWS_WINDOW_H
#define ARRC_LOWER_ROWS_WINDOW_H

#include "backend_gpu/lower/kernel/launch.h"

typedef struct {
    Kernel *k;
    PrimType elem;
    ImpVar *global, *cells;
    // In shared memory, for each line: the i64 address of its row, or -1 if it has none; and,
    // unless this is NULL, an i32 that is added to `first`.
    ImpVar *rows, *shifts;
    // The i32s are the same in all threads. `span` is a constant power of two, at most the block's
    // size: so many threads take a line.
    ImpExp *pitch, *span;
    ImpExp *first, *length; // The stretch's first index, and its number of elements.
    ImpExp *cell, *limit;   // As i64: the elements for one index, and those of a whole row.
} Windows;

// The i64 position in its row of a line's first cell, given the line's shift or NULL.
ImpExp *windows_start(const Windows *w, ImpExp *shift);
// These leave out what lies outside a row, and have no barrier.
void windows_load(const Windows *w);
void windows_store(const Windows *w);

#endif

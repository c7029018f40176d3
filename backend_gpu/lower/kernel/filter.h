// filter.h: scans that count, and among them those that only say where the survivors of a
// filter go.
#ifndef ARRC_LOWER_KERNEL_FILTER_H
#define ARRC_LOWER_KERNEL_FILTER_H

#include "backend_gpu/lower/kernel/tile.h"

// Whether each component sums operands that are 0 or 1, so that 16 bits will do within a tile.
bool scan_counts(const Stm *scan);

// An emit of each counted item to the place that its exclusive prefix gives.
typedef struct {
    const Stm *stm;  // The emit or the `if` around it; NULL if the scan is no filter.
    Values values;   // That it emits.
    Values arrays;   // That they go to.
    ImpExps like;    // Their types.
    Columns window;  // In shared memory, where a tile's survivors gather.
    ImpExp *skipped; // The window starts this many elements early, at an aligned one.
} Filter;

Filter filter_find(Nest *n, const Stm *scan, Stms after);
// How many of `count` survivors from index `start` on are in range, and the store of one that is.
ImpExp *filter_room(const Filter *filter, Lowering *l, ImpExp *start, ImpExp *count);
void filter_store(const Filter *filter, Lowering *l, ImpExp *index, ImpExps values);
// `start` is the number of survivors before the tile.
void filter_open(Filter *filter, const Tile *tile, ImpExp *start);
// Takes the survivor that has `rank` before it in the tile.
void filter_keep(const Filter *filter, Kernel *k, ImpExp *rank, ImpExps values);
// Writes the tile's `count` survivors as one run. It includes a barrier.
void filter_flush(const Filter *filter, Kernel *k, ImpExp *start, ImpExp *count);

#endif

// layout.h: when each thread works through a row of its own, neighbouring threads touch
// elements that are a row apart. If that is much of the work, a GPU does better to transpose such
// an input first, and to build such an output transposed and turn it afterwards.
#ifndef ARRC_LOWER_KERNEL_LAYOUT_H
#define ARRC_LOWER_KERNEL_LAYOUT_H

#include "backend_gpu/lower/kernel/nest.h"

typedef struct {
    const Value *input; // NULL for an output.
    ArrayRef original, used;
    ImpExp *turned; // Whether `used` is a copy; otherwise it is the original.
} Relayout;
typedef VEC(Relayout) Relayouts;

// As lower_new_array for a kernel's result, but with this axis densest unless it has a place.
ArrayRef layout_by_columns(Lowering *l, const Value *result, size_t axis);
// Whether a map would turn the array of this read, which a loop repeats.
bool layout_would_turn(const Nest *n, const Access *read);
// In host code, around a nest's kernels. If the first returns any, it has rebound inputs or moved
// outputs, and the nest must be surveyed again.
Relayouts layouts_open(Nest *n);
void layouts_close(Nest *n, Relayouts relayouts);

#endif

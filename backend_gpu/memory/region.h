// region.h: the elements of an array that a read or a write can reach, and whether two such sets
// are evidently apart, or evidently one element.
#ifndef ARRC_MEMORY_REGION_H
#define ARRC_MEMORY_REGION_H

#include "compiler/opt/affine.h"

// A subscript for each axis of `array`, in terms of indices and of values that do not vary.
typedef struct {
    Value *array; // Not a view.
    Affine *subscripts;
} Region;

// The indices that regions are in terms of. An index takes every value below its count.
typedef struct {
    Program *program;
    Map counts;
} Sweeps;

void sweeps_add(Sweeps *sweeps, const Value *index, const Value *count);
// Adds the index of a par or of a counted loop; any other statement has none.
void sweeps_enter(Sweeps *sweeps, const Stm *s);
// A new index for each dimension.
Values sweeps_over(Sweeps *sweeps, Values dims);

// The element at `indices` of the array, or if `view` is not NULL, of that view of it.
Region region_at(Sweeps *sweeps, Value *array, const View *view, Values indices);
// The rest compare subscripts alone: the caller knows that the arrays are in one place. Both
// regions must be within bounds, and share no index but those of loops around them both.
bool regions_apart(const Sweeps *sweeps, Region x, Region y);
// This one takes an index to have the same value in both.
bool regions_coincide(Region x, Region y);

#endif

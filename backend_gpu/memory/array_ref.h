// array_ref.h: where an array's elements are. Views change only this, never memory.
#ifndef ARRC_MEMORY_ARRAY_REF_H
#define ARRC_MEMORY_ARRAY_REF_H

#include "backend_gpu/imp/builder.h"

// Element (i0, i1, ...) is at offset + i0 * strides[0] + i1 * strides[1] + ..., all i64.
// With rank 0 it is the place of one scalar.
typedef struct {
    ImpVar *memory;
    PrimType elem;
    size_t rank;
    ImpExp *offset;
    ImpExp **dims, **strides;
} ArrayRef;

// Row-major from the start of the block.
ArrayRef ref_dense(ImpBuilder *b, ImpVar *memory, PrimType elem, size_t rank, ImpExp **dims);
// `start` with the strides of a row-major array of these extents, whose elements are `step` apart.
ArrayRef ref_spaced(ImpBuilder *b, ArrayRef start, ImpExp *const *extents, ImpExp *step);
// Fixes the leading `count` indices.
ArrayRef ref_row(ImpBuilder *b, ArrayRef array, ImpExp *const *indices, size_t count);
ImpExp *ref_count(ImpBuilder *b, ArrayRef array);
// Whether an axis and the next one can evidently be walked as one.
bool ref_axes_join(ArrayRef array, size_t outer);
// Whether the strides are evidently row-major, at any offset.
bool ref_is_dense(ArrayRef array);
// Whether the two evidently place every element alike.
bool ref_same(ArrayRef x, ArrayRef y);
ImpExp *ref_read(ImpBuilder *b, const char *name, ArrayRef array, ImpExp *const *indices);
void ref_write(ImpBuilder *b, ArrayRef array, ImpExp *const *indices, ImpExp *value);

#endif

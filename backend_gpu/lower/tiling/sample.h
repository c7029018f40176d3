// sample.h: made-up but typical values for the integers that a nest takes from the host.
// Sizes are all one large number, and anything else is small. Evaluating with them shows which way
// a comparison goes away from an array's edges, and how far apart two reads are. They only ever
// suggest: the host tests whatever is concluded from them.
#ifndef ARRC_LOWER_TILING_SAMPLE_H
#define ARRC_LOWER_TILING_SAMPLE_H

#include "compiler/core/core.h"

enum { SAMPLE_EDGE = 128 }; // How far from an end of a large size a boundary rule may reach.

typedef struct {
    Arena *arena;
    Map sizes, counts, known;
} Samples;

// Marks an integer as a size, or an array's dimensions. Call it before asking for any value.
void samples_note_size(Samples *s, const Value *v);
// Marks the count of an item's loop, unless it is a size already. What it is made of stays small.
void samples_note_count(Samples *s, const Value *v);
int64_t sample_of(Samples *s, const Value *v);

// Where an array's elements would be, if what it is a view of were dense.
typedef struct {
    int64_t offset, *strides;
} SampleLayout;
SampleLayout sample_layout(Samples *s, const Value *array);

// x + y * z, which wraps as the program's own arithmetic does.
static inline int64_t sample_step(int64_t x, int64_t y, int64_t z) {
    return (int64_t)((uint64_t)x + (uint64_t)y * (uint64_t)z);
}

#endif

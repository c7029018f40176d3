// walk.h: finds where a thread's code goes along rows in order. A *walk* is a loop, a par or a copy
// at the top of that code, with as many steps in every thread. For any run of its steps, what it
// touches of a row is one *window* of neighbouring elements, which a block can move for all its
// threads with coalesced accesses.
#ifndef ARRC_LOWER_ROWS_WALK_H
#define ARRC_LOWER_ROWS_WALK_H

#include "backend_gpu/lower/kernel/nest.h"

enum { MOST_STEP_ELEMENTS = 32 };

typedef struct {
    Value *value;
    int64_t factor;
} WalkTerm;

// Modulo 2^32: the sum of the terms, which no step changes, `slope` times the step, and something
// from `low` to `high`.
typedef struct {
    VEC(WalkTerm) terms;
    int64_t slope, low, high;
} WalkIndex;

typedef struct {
    const Value *array;
    Values fixed;    // The indices before the axis that is walked. Those after it are taken whole.
    WalkIndex index; // On that axis. A copy walks its arrays as if they were flat.
    bool terms_vary; // Between threads.
    bool loads, stores;
    Stms reads;
    size_t accesses; // In one step, or SIZE_MAX if a loop repeats some.
    ImpExp *cell;    // The elements for one index, on the host.
} WalkWindow;

typedef struct {
    Stm *stm;             // NULL for the copy that stores an output.
    const Output *output; // That one.
    ImpExp *count;        // Of steps, on the host.
    VEC(WalkWindow) windows;
} Walk;

typedef struct {
    VEC(Walk) walks; // In the order of the code, then those of outputs.
    Map placed;      // From arrays that are built where an output goes, to that Output.
} Walks;

// None unless they leave no access that would be better off with a transposed copy.
Walks walks_find(Nest *n);
// The array that a copy reads.
const Value *walk_source(const Walk *walk);

// walk_index.c: false unless `v` has that form within the walk, which defines the keys of `inside`.
// Each that is the index of an inner loop of constant length maps to that length.
bool walk_index_of(Arena *arena, const Map *inside, const Value *step, Value *v, WalkIndex *index);
// Widens `into` to cover `more`, if they differ only by a small constant.
bool walk_index_merge(WalkIndex *into, const WalkIndex *more);

#endif

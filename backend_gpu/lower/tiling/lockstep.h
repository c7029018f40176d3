// lockstep.h: runs several items through their loops together, so that one trip of a loop serves
// them all. What the items read in common is then read once, and their chains of arithmetic
// overlap.
//
//   for each item { loop s for t < k do s + f[t] * a[i + t] }    becomes
//   for t < k { for each item { s[item] = s[item] + f[t] * a[i + t] } }
//
// Each item's own order is kept.
#ifndef ARRC_LOWER_TILING_LOCKSTEP_H
#define ARRC_LOWER_TILING_LOCKSTEP_H

#include "backend_gpu/lower/kernel/operator.h"

typedef struct Lockstep Lockstep;
struct Lockstep {
    Lowering *l;
    // Those that the items take together. They carry only scalars, their counts are the same for
    // all items, they stand in no `if`, and nothing that can fail comes before the last one's end.
    Stms loops;
    ImpExp *items; // How many at most; a function of sizes.
    // Opens loops over the items, binds an item's indices, and returns its number.
    ImpExp *(*open)(Lockstep *);
    size_t depth; // Of those loops.
    // Optional. The first is called with each value that the code takes from outside, so that it
    // may be bound for the item. The second makes a loop's trips, by calling lockstep_trip.
    void (*supply)(Lockstep *, const Value *);
    void (*repeat)(Lockstep *, Stm *loop, ImpExp *count);
    void *data;
    // Private.
    Stms visible;
    Map stored;
};

// Runs the loops among the statements, and among theirs.
void lockstep_run_loops(Lockstep *x, Stms stms);
// Afterwards, for an item that is open: the statements that remain to compute `wanted`.
Stms lockstep_resume(Lockstep *x, ImpExp *item, Values wanted);
ImpExps lockstep_compute(Lockstep *x, ImpExp *item, Values wanted); // Runs them too.
void lockstep_close(const Lockstep *x);

// For `repeat`. The first computes values of one trip that are the same for all items. The second
// takes the items through a trip in which `given` are bound already.
ImpExps lockstep_common(Lockstep *x, const Stm *loop, ImpExp *trip, Values wanted);
void lockstep_trip(Lockstep *x, const Stm *loop, ImpExp *trip, Values given);

// A copy of some code, in which the loops and reductions that can go in lockstep are `loops`.
typedef struct {
    Block *code;
    Stms loops;
    Map varying; // The values that may differ between items.
} LockstepCode;
// The items differ in `indices`. Float sums are made in runs of `run_length`, unless that is 0.
// False if there is no such loop, or the code does not suit.
bool lockstep_copy(LockstepCode *copy, Lowering *l, const Block *code, Values indices,
                   int64_t run_length);

#endif

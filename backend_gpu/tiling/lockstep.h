// lockstep.h: runs several items through their loops together, so that one trip of a loop serves
// them all. What the items read in common is then read once, and their chains of arithmetic
// overlap.
//
//   for each item { loop s for t < k do s + f[t] * a[i + t] }    becomes
//   for t < k { for each item { s[item] = s[item] + f[t] * a[i + t] } }
//
// Each item's own order is kept.
#ifndef ARRC_TILING_LOCKSTEP_H
#define ARRC_TILING_LOCKSTEP_H

#include "backend_gpu/lower/kernel_operator.h"

typedef struct Lockstep Lockstep;
struct Lockstep {
    Lowering *l;
    ImpExp *items; // How many; a function of sizes.
    // Opens loops over the items, binds an item's indices, and returns its number.
    ImpExp *(*open)(Lockstep *);
    size_t depth; // Of those loops.
    // Called with each value that the code takes from outside, so that it may be bound for the
    // item.
    void (*supply)(Lockstep *, const Value *);
    void *data;
    // Private.
    Stms visible;
    Map stored;
};

// Runs the loops among the statements, and among theirs. They must carry only scalars, have a count
// that is the same for all items, and depend on nothing that can fail.
void lockstep_run_loops(Lockstep *x, Stms stms);
// Afterwards, for an item that is open: the statements that remain to compute `wanted`.
Stms lockstep_resume(Lockstep *x, ImpExp *item, Values wanted);
void lockstep_close(const Lockstep *x);

#endif

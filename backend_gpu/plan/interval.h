// interval.h: limits on the integers within a kernel, as expressions that the host can compute
// before it. Arithmetic on i64 is taken not to wrap, since the results are the sizes of arrays.
#ifndef ARRC_PLAN_INTERVAL_H
#define ARRC_PLAN_INTERVAL_H

#include "compiler/core/builder.h"

typedef struct {
    Value *low, *high; // i64, inclusive; NULL if unknown.
    Value *exact;      // The value itself, in its own type, if every thread has the same.
    bool loose;        // Far too wide, perhaps: it is the difference of two ranges.
} Interval;

typedef struct {
    Builder *b; // Appends to the host code before the kernel.
    Map outside, owners, known, growing;
} Intervals;

Intervals intervals_start(Builder *b, Stm *kernel);
Interval interval_of(Intervals *in, Value *v);

#endif

// interval.h: limits on the integers within a kernel, as expressions that the host can compute
// before it. Where an end comes near to wrapping, the interval is all of i64; an end that is
// unknown is taken not to.
#ifndef ARRC_PLAN_INTERVAL_H
#define ARRC_PLAN_INTERVAL_H

#include "compiler/core/builder.h"

enum {
    DOUBT_INDEXED = 1 << 0, // It widens with a par or loop, and a condition may cut that short.
    DOUBT_LOOSE = 1 << 1,   // Far too wide, perhaps, as the difference of two ranges is.
};

typedef struct {
    Value *low, *high; // i64, inclusive; NULL if unknown.
    Value *exact;      // The value itself, in its own type, if every thread has the same.
    unsigned doubts;
} Interval;

typedef struct {
    Builder *b; // Appends to the host code before the kernel.
    Map outside, owners, known, growing;
} Intervals;

Intervals intervals_start(Builder *b, Stm *kernel);
Interval interval_of(Intervals *in, Value *v);
// The same interval, for a value that only some indices may get to use.
Interval interval_under_condition(Interval x);

#endif

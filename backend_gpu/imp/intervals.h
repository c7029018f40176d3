// intervals.h: bounds on Imp's integers, from constants, sizes, thread numbers and loops. A
// variable has one interval for its whole life, so one that is ever set has that of its type.
#ifndef ARRC_IMP_INTERVALS_H
#define ARRC_IMP_INTERVALS_H

#include "backend_gpu/imp/imp.h"

// Unknown for a float, and for a u64 that may exceed every i64.
typedef struct {
    bool known;
    int64_t least, most;
} ImpInterval;

typedef struct ImpIntervals ImpIntervals;

// In the scratch arena.
ImpIntervals *imp_intervals(ImpProgram *p);
ImpInterval imp_interval(const ImpIntervals *t, const ImpExp *e);
bool imp_is_assigned(const ImpIntervals *t, const ImpVar *var);
// For a variable that was added after the analysis.
void imp_interval_set(ImpIntervals *t, const ImpVar *var, ImpInterval interval);
bool imp_interval_fits(ImpInterval x, PrimType type);
// Whether a sum, a difference or a product always has its mathematical value.
bool imp_never_wraps(const ImpIntervals *t, const ImpExp *e);

#endif

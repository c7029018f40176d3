// sizes.h: finds the sizes within a kernel that still need a bound.
#ifndef ARRC_PLAN_SIZES_H
#define ARRC_PLAN_SIZES_H

#include "compiler/core/core.h"

typedef struct {
    Values sizes;
    Map unconditional; // Those that size an array outside every `if`.
    bool in_operator;  // Some array within an operator has one of them.
} UnboundedSizes;

UnboundedSizes unbounded_sizes(Arena *arena, Stm *kernel);

#endif

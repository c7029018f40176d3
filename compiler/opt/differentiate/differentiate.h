// differentiate.h: replaces every `differentiate` and `custom_vjp` statement with plain Core.
//
// Forward mode pairs each value with its tangent. Reverse mode runs each block forward and then its
// statements' adjoints backward; an inner block is run again when the backward sweep reaches it.
// Reads of an array become emits to an accumulator of its adjoint, and a loop that updates an array
// in place records what it reads, so the work stays a constant factor over the function's own.
#ifndef ARRC_OPT_DIFFERENTIATE_H
#define ARRC_OPT_DIFFERENTIATE_H

#include "compiler/core/core.h"

void core_differentiate(Program *p);
// Turns emits that add to one element from every index of a par into reductions. It expects a fused
// program and leaves one.
void core_sum_emits(Program *p);

#endif

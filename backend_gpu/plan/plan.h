// plan.h: rewrites Core so that it says which code runs on the device. Afterwards:
//
// - Every array lives on the device. Host code is whatever is outside a LEVEL_GRID par; there, an
//   `index` is a read-back, a sequential par is a host loop, and `emit` is only ever of an
//   overwriting or scalar-operator accumulator. `copy`, `update` and `literal` in host code are
//   device copies.
// - A kernel is a nest of one or more LEVEL_GRID pars, and everything within it is sequential. Each
//   par but the innermost has only rows, and its body is a prologue, the next par, and an epilogue.
//   No width depends on anything in the nest.
// - A prologue has no effects and makes no arrays but views: any thread may repeat it. Only the par
//   just around the innermost has an epilogue, which computes rows, or emits, from the prologue's
//   values and the innermost's reduction results and scan totals. The innermost's rows are yielded
//   as they are, or not at all.
// - Only the innermost par reduces or scans, on scalars, and then it is not the outermost: a flat
//   reduction stands in a par of width 1, so that its result stays on the device. Its combiners use
//   nothing that the nest defines. A par with a scan has no reductions, and only scalars and views
//   of arrays from outside the kernel are live across the scan.
// - A kernel emits to an accumulator from outside only if that overwrites or its operator is on
//   scalars. If it overwrites, it is `distinct` or each emit writes one scalar. Unless the target's
//   blocks can wait, the operator's independent parts each fit in 64 bits.
// - In a kernel, each dimension of an array that is made there or that crosses an `if` or `loop` is
//   a constant, comes from outside the kernel, or has a `bound`. Calls take and return only
//   scalars, and reach no array and no recursion. Nothing from outside is killed, and nothing is
//   traced.
#ifndef ARRC_PLAN_PLAN_H
#define ARRC_PLAN_PLAN_H

#include "backend_gpu/target.h"
#include "compiler/core/core.h"

#endif

// plan.h: rewrites Core so that it says which code runs on the device. Afterwards:
//
// - Every array lives on the device. Host code is whatever is outside a LEVEL_GRID par; there, an
//   `index` is a read-back and a sequential par is a host loop. `copy`, `update` and `literal` in
//   host code are device copies. An accumulator's operator is host code if no kernel emits to it.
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
//   scalars. If it overwrites, it is `distinct` or ATTR_ONE_WRITER, or each emit writes one scalar.
//   Unless the target's blocks can wait, the operator's independent parts each fit in 64 bits.
// - In a kernel, each dimension of an array that is made there or that crosses an `if` or `loop` is
//   a constant, comes from outside the kernel, or has a `bound`. Calls take and return only
//   scalars, and reach no array and no recursion. Nothing from outside is killed, and nothing is
//   traced.
// - An `if` with ATTR_VERSIONS may take either arm, whatever its condition. The first has one
//   kernel, and whatever sizes that needs are known before the `if`.
#ifndef ARRC_PLAN_PLAN_H
#define ARRC_PLAN_PLAN_H

#include "backend_gpu/target.h"
#include "compiler/opt/operator_parts.h"

enum {
    // On a par in host code: it runs there, an index at a time. On an accumulator: its emits run
    // in order, so those in host code stay there.
    ATTR_HOST_LOOP = 1 << 8,
    // On an overwriting accumulator: no two threads of a kernel hit one element, unless it also
    // has ATTR_WRITERS_MEET.
    ATTR_ONE_WRITER = 1 << 9,
    // On a `copy` in a kernel, whose operand is this thread's own part of an array from outside:
    // nothing reads that part afterwards, so the copy may be the part itself. This is how a thread
    // updates an array at the cost of what it writes.
    ATTR_IN_PLACE = 1 << 10,
    // On a par of width 1 that the planner puts around one statement.
    ATTR_WRAPPER = 1 << 11,
    // On the innermost level of the kernel in the first arm of an `if` with ATTR_VERSIONS. Its body
    // is a whole row, whose pars lowering may share among a team of threads.
    ATTR_WHOLE_ROWS = 1 << 12,
    ATTR_SMALL_ROWS = 1 << 15, // With it: rows multiply matrices, so it suits only small ones.
    // On an overwriting accumulator: threads that hit one element differ in one scalar at most, so
    // any mixture of their stores is one thread's.
    ATTR_WRITERS_MEET = 1 << 16,
};

// The passes, in order. They do nothing for a target without a device, and each releases the
// scratch arena.

// Inlines the calls that kernels cannot make, and takes large constant literals out of pars.
void plan_calls(Program *p, Target target);
// Makes every par in host code a host loop or part of a kernel.
void plan_kernels(Program *p, Target target);
// Gives a bound to each size that varies within a kernel, or moves its outer level to the host.
void plan_bounds(Program *p, Target target);
// Keeps scalars that are read from arrays on the device, unless the host needs them.
void plan_residence(Program *p, Target target);
// Faults unless the program keeps the promises above.
void plan_verify(Program *p, Target target);

// If a kernel's result is an array from outside with the ATTR_IN_PLACE parts updated, that array;
// else NULL. It has the result's shape, and may be used as its memory.
Value *plan_updated_array(const Value *result);

#endif

// opt.h: the passes that make Core faster without changing its results. Each takes near-linear
// time and releases the scratch arena as it goes, so no builder or analysis outlives a call.
//
// A pass may drop a check whose result nothing uses, or change which of two failures is reported.
// It never makes a program fail, or read out of bounds, that did not. Those from core_ranges on
// expect a simplified program and leave one.
#ifndef ARRC_OPT_OPT_H
#define ARRC_OPT_OPT_H

#include "compiler/core/core.h"

// Inlines the functions that are small or called once.
void core_inline(Program *p);
// Inlines the calls of wanted functions at any depth of the block, and those that this brings in.
// It leaves the scratch arena alone, and `guard` statements for simplify to remove.
typedef bool (*InlineChoice)(const Function *callee, void *data);
void inline_chosen_calls(Program *p, Block *block, InlineChoice wanted, void *data);

// These keep the contract of backend_gpu/plan/plan.h, so they can also run after planning.

// Removes unused statements, results, loop parameters, reductions and functions.
void core_remove_dead(Program *p);
// The same within one block, at any depth. It keeps the block's yields and parameters, a scan that
// stands directly in it, and emits to accumulators from outside. It leaves the scratch arena alone.
void core_remove_dead_in(Program *p, Block *block);
// Local rewrites, common subexpressions, invariant results, needless copies, then dead code.
void core_simplify(Program *p);
// Removes the checks that must hold, and rounding where the operands are never negative.
void core_ranges(Program *p);

// These are for programs that have no kernels yet.

// Moves invariant statements out of loops, pars and operators.
void core_hoist(Program *p);
// The same, but checks of equality stay where fusion can use them.
void core_hoist_before_fusion(Program *p);
// Splits operators into independent parts, finds those that commute, and turns elementwise array
// operators into scalar ones.
void core_operators(Program *p);
// Joins producers with their consumers, and independent pars with each other.
void core_fuse(Program *p);
// As core_ranges, and checks affine subscripts once, outside their loops. It takes every array that
// the program makes to be allocated, so it must follow fusion.
void core_ranges_after_fusion(Program *p);
// Finds the scatters whose indices are distinct, and drops the fills that they overwrite.
void core_scatters(Program *p);
// Stores arrays of small integers in narrower types.
void core_narrow(Program *p);

#endif

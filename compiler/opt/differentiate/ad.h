// ad.h: what both modes of differentiation share. Every scalar type has derivatives; for bool, sum
// is `or`. A NULL derivative is zero.
#ifndef ARRC_OPT_AD_H
#define ARRC_OPT_AD_H

#include "compiler/opt/rewrite.h"

// The derivatives of the functions that are not inlined, made once each.
typedef struct {
    Map forward, reverse;
} Derivatives;

// Both give the body's yields, then the derivatives, which are never NULL and alias nothing.
Values forward_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds);
Values reverse_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds);
Function *forward_function(Program *p, Derivatives *d, const Function *f);
// Takes `f`'s arguments, then each result's dimensions and adjoint; gives the arguments' adjoints.
Function *reverse_function(Program *p, Derivatives *d, const Function *f);

static inline Arena *ad_scratch(const Builder *b) { return b->program->c->scratch; }

// rules.c
// `seed` times the partial derivative of `result`, which is `op` of `args`, by argument k. A
// conversion gives the type `to`.
Value *derive_prim(Builder *b, PrimOp op, Value *const *args, Value *result, size_t k, Value *seed,
                   PrimType to);

// linear.c
Value *build_zero(Builder *b, CoreType type);
Value *build_sum(Builder *b, Value *x, Value *y); // Elementwise; either may be NULL.
Combiner sum_combiner(Builder *b, PrimType type);
// Whether each component is a sum, elementwise if it is an array.
bool combiner_is_sum(const Combiner *combiner);
// OP_MIN or OP_MAX for an operator that is just that; else OP_ADD.
PrimOp combiner_extremum(const Combiner *combiner);
// Opens a par for each dimension. close_nest takes the innermost's one yield, or NULL for none.
Values open_nest(Builder *b, CoreType type);
Value *close_nest(Builder *b, CoreType type, Value *element);
Value *build_in_range(Builder *b, const Value *array, Values indices);
Values rows_at(Builder *b, Values arrays, Value *index);
// Adds parameters like `models` to the open block, and to the renaming.
Values mirror_params(Builder *b, Map *renaming, Values models);

// rewrite.c
// All but recursive ones, and those that would grow exponentially.
void inline_calls(Program *p, Block *block);
void strip_custom_derivatives(Program *p, Block *block);
// The arrays from outside `s` that it may kill.
Values killed_operands(Builder *b, Stm *s);
// Makes the renaming give a clone of `s` copies of those. Returns what restore_killed needs.
Values protect_killed(Builder *b, Map *renaming, Stm *s);
void restore_killed(Builder *b, Map *renaming, Values saved);
// Makes the renaming drop the emits of `s` to accumulators from outside.
void mute_emits(Builder *b, Map *renaming, Stm *s);

// prepare.c
// Adds every value in the block that may depend on one in `active`.
void mark_active(Arena *arena, Map *active, Block *block);
// Leaves only counted loops, accumulators that sum or overwrite, and pars that are a map with sums,
// one reduction of arrays' rows, or one inclusive scan of them.
void prepare_for_reverse(Program *p, Block *body);
// The rows of a scan over the rows of `arrays`; `backward` scans from the end, and `exclusive`
// leaves each row out of its own prefix.
Values build_array_scan(Builder *b, Combiner combiner, Values arrays, bool backward,
                        bool exclusive);
// prepare_accumulators.c
void prepare_accumulators(Program *p, Block *body);

#endif

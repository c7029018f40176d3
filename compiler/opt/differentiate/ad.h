// ad.h: what both modes of differentiation share. Every scalar type has derivatives; for bool, sum
// is `or`. A NULL derivative is zero.
#ifndef ARRC_OPT_AD_H
#define ARRC_OPT_AD_H

#include "compiler/opt/rewrite.h"

// The derivatives of the functions that are not inlined, made once each.
typedef struct {
    Map forward, partial, reverse, recording, replaying;
    Map reaches; // What reverse_call.c knows of each function.
} Derivatives;

// Both give the body's yields, then the derivatives, which are never NULL and alias nothing.
Values forward_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds);
Values reverse_mode(Builder *b, Derivatives *d, const Block *body, Values point, Values seeds);
// Takes `f`'s arguments and their tangents; gives its results and theirs. As in reverse mode, an
// infinite slope does no harm to a derivative that does not pass through it.
Function *partial_function(Program *p, Derivatives *d, const Function *f);

static inline Arena *ad_scratch(const Builder *b) { return b->program->c->scratch; }

// rules.c
// `seed` times the partial derivative of `result`, which is `op` of `args`, by argument k. A
// conversion gives the type `to`.
Value *derive_prim(Builder *b, PrimOp op, Value *const *args, Value *result, size_t k, Value *seed,
                   PrimType to);

// linear.c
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
// The element, or `absent` if it is out of range.
Value *build_index_or(Builder *b, Value *array, Values indices, Value *absent);
// The row-major number of an element or a row.
Value *build_flat_position(Builder *b, const Value *array, Values indices);
Value *build_positions(Builder *b, Value *count); // 0, 1, and so on.
// The block's yields if the condition holds, else `otherwise`, whose shapes they must have.
Values build_or_else(Builder *b, Value *condition, Block *then, Values otherwise);
// An operator on scalars is applied to arrays elementwise.
Values combine_with(Builder *b, const Block *op, Values left, Values right);
// New values with no definition; a dimension that is an earlier one of `models` follows it.
Values values_like(Builder *b, Values models);
Values rows_at(Builder *b, Values arrays, Value *index);
// Adds parameters like `models` to the open block, and to the renaming.
Values mirror_params(Builder *b, Map *renaming, Values models);

// rewrite.c
// True of all but recursive functions, and those that would grow exponentially.
bool is_worth_inlining(const Function *f);
void inline_calls(Program *p, Block *block);
Block *inlined_copy(Builder *b, const Block *block);
// An empty function that `made_so_far` lists under the original.
Function *start_derived_function(Program *p, Map *made_so_far, const Function *original);
// Calls a function whose results begin with `copies` of those of `original`, a call. They get its
// types, since a callee may name a size by a value that only it can see.
Values build_derived_call(Builder *b, Function *callee, Values args, const Stm *original,
                          const Map *renaming, size_t copies);
void strip_custom_derivatives(Program *p, Block *block);
bool stm_uses(Builder *b, Stm *s, const Value *v);
// The arrays from outside `s` that it may kill.
Values killed_operands(Builder *b, Stm *s);
// Makes the renaming give a clone of `s` copies of those. Returns what restore_killed needs.
Values protect_killed(Builder *b, Map *renaming, Stm *s);
void restore_killed(Builder *b, Map *renaming, Values saved);
// Makes the renaming drop the emits of `s` to accumulators from outside.
void mute_emits(Builder *b, Map *renaming, Stm *s);

// sort.c
// The positions of the keys, in stable order of key. They are between 0 and `largest`.
Value *build_sorted_order(Builder *b, Value *keys, Value *largest);

// prepare.c
// Adds every value in the block that may depend on one in `active`.
void mark_active(Arena *arena, Map *active, Block *block);
bool any_active(const Map *active, Values values);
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

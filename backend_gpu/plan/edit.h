// edit.h: replaces statements in place, for the planner's passes.
#ifndef ARRC_PLAN_EDIT_H
#define ARRC_PLAN_EDIT_H

#include "compiler/opt/rewrite.h"

// Rewrites a function's body. Only then are the keys of `replaced` swapped for their values, so
// analyses of the old code hold throughout, and new code may use old values.
void rewrite_function(Program *p, Block *body, StmRewrite rewrite, void *data, const Map *replaced);
// The constants, then each function.
void rewrite_program(Program *p, StmRewrite rewrite, void *data, const Map *replaced);

// Swaps the keys of `replaced` for their values, at any depth.
void block_replace(Block *block, const Map *replaced);

// The view of an array as the only row of another, and that row of such an array.
Value *build_as_only_row(Builder *b, Value *array);
Value *build_only_row(Builder *b, Value *array);
// A thread's own row of an array from outside, for it to update; see ATTR_IN_PLACE.
Value *build_in_place(Builder *b, Value *row);
// A copy of a par that is in no block yet.
Stm *par_duplicate(Builder *b, const Stm *par);
// Removes the emits in `block` that go to an accumulator from outside it, but for those to `kept`.
void block_strip_emits(Builder *b, Block *block, const Value *kept);
// Removes the emits in `block` that go to this accumulator.
void block_drop_emits(Builder *b, Block *block, Value *accumulator);
// Adds guards, but for the tokens that a renaming has found needless.
void stm_wait_for(Builder *b, Stm *s, Values tokens);

static inline Arena *builder_scratch(const Builder *b) { return b->program->c->scratch; }
static inline Stm *builder_last(const Builder *b) { return LAST(b->block->stms); }

#endif

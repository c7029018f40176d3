// bounds.h: what is known about integers at one point of a walk, and proofs from it.
//
// Each integer has an interval, and facts are linear inequalities over values. Machine arithmetic
// wraps, so a sum counts as the sum of its operands only where it is shown not to overflow.
#ifndef ARRC_OPT_BOUNDS_H
#define ARRC_OPT_BOUNDS_H

#include "compiler/core/core.h"

typedef struct Bounds Bounds;

Bounds *bounds_new(Program *p); // In the scratch arena.
// Call it on each value, in order of definition.
void bounds_define(Bounds *k, Value *v);

// Defines every value and assumes nothing, so that each interval holds wherever its value is.
Bounds *bounds_of_program(Program *p);
// False unless `v` is an integer or a bool that always fits an i64.
bool bounds_interval(Bounds *k, const Value *v, int64_t *least, int64_t *most);

// Facts last until bounds_forget is given a mark from before them.
size_t bounds_mark(const Bounds *k);
void bounds_forget(Bounds *k, size_t mark);
// `token` is NULL for a fact that control flow gives; otherwise the fact holds only while that
// assert is kept.
void bounds_assume(Bounds *k, Value *condition, bool truth, Value *token);
void bounds_assume_index(Bounds *k, Value *index, Value *count); // 0 <= index < count
void bounds_assume_order(Bounds *k, Value *low, Value *high, bool strict);
// An array of this shape is in memory, so the product of its dimensions does not wrap.
void bounds_assume_allocated(Bounds *k, const Value *array);
// Defines a result of an `if` by what each arm yields; call it at the end of the arm.
void bounds_note_yield(Bounds *k, Value *result, Value *yield, bool is_first);

// A proof adds the tokens that it rests on; with NULL `tokens` it uses no such facts.
bool bounds_prove(Bounds *k, Value *condition, bool truth, Values *tokens);
bool bounds_prove_order(Bounds *k, Value *low, Value *high, bool strict);
bool bounds_prove_order_given(Bounds *k, Value *low, Value *high, Values *tokens); // low <= high

#endif

// builder.h: appends Core statements to a block. It folds constants and shares equal scalars, but
// moves nothing. Lists and types that are passed in are copied.
//
//   Block *body = build_open(b);
//   Value *i = build_param(b, core_scalar_type(PRIM_I64), NULL);
//   build_close(b, VALUES(build_binary(b, OP_ADD, build_index(b, xs, VALUES(i)), one)));
//   Value *ys = build_map(b, n, body).at[0];
#ifndef ARRC_CORE_BUILDER_H
#define ARRC_CORE_BUILDER_H

#include "compiler/core/core.h"

typedef struct BuilderScope BuilderScope;
typedef VEC(CoreType) CoreTypes;

typedef struct {
    Program *program;
    Arena *arena; // The program's.
    Block *block; // Where statements go.
    Span span;    // Given to new statements.
    BuilderScope *scope;
    Map shared;
} Builder;

// Appends to `block`. The builder's own tables are in the scratch arena, so it lasts for one pass.
Builder builder_start(Program *p, Block *block);

// Starts a new block inside the current one; build_close goes back out and returns it.
Block *build_open(Builder *b);
// The same for a block that exists and sees the current one's values, such as an unfinished arm.
void build_reopen(Builder *b, Block *block);
Block *build_close(Builder *b, Values yields);
Value *build_param(Builder *b, CoreType type, Name name);
// Opens a par's body and returns its index.
Value *build_open_par(Builder *b);

// For any statement: make it, fill in its fields, add its results, append it.
Stm *stm_new(Builder *b, StmKind kind);
Value *stm_add_result(Builder *b, Stm *s, CoreType type);
void build_append(Builder *b, Stm *s);
// Appends it with one result of this type.
Value *build_single(Builder *b, Stm *s, CoreType type);
// For the kinds that have only `operand`.
Value *build_on_operand(Builder *b, StmKind kind, Value *operand, CoreType type);

// `guards` may be empty, and NULL tokens in it are dropped. `result` matters only to casts.
Value *build_prim(Builder *b, PrimOp op, Value *const *args, PrimType result, Values guards);
Value *build_unary(Builder *b, PrimOp op, Value *x);
Value *build_binary(Builder *b, PrimOp op, Value *x, Value *y);
Value *build_select(Builder *b, Value *condition, Value *x, Value *y);
Value *build_convert(Builder *b, PrimType to, Value *x);

// A token, or NULL when `holds` is the constant true.
Value *build_assert(Builder *b, Value *holds, const char *message, Values args,
                    const CallChain *calls);
// Makes the statement that defines `v`, which must be new and unshared, wait for the tokens.
Value *build_guarded(Builder *b, Value *v, Values tokens);
// `v` through a `guard` statement, unless there is no token.
Value *build_guard(Builder *b, Value *v, Values tokens);
Value *build_opaque(Builder *b, Value *v);

Value *build_index(Builder *b, Value *array, Values indices);
Value *build_view(Builder *b, Value *array, View view, Values dims);
View view_copy(Arena *arena, View view);
// The view that fixes the leading indices and keeps the other axes whole.
View view_of_row(Builder *b, size_t rank, Values indices);
// An element or a row; the array itself for no indices.
Value *build_row(Builder *b, Value *array, Values indices);
// `count` rows from `first` on.
Value *build_slice(Builder *b, Value *array, Value *first, Value *count);
// Dimension k of the result is axis order[k].
Value *build_permute(Builder *b, Value *array, const size_t *order);
Value *build_flatten(Builder *b, Value *array);
Value *build_unflatten(Builder *b, Value *array, Value *rows, Value *columns);
Value *build_update(Builder *b, Value *array, View view, Value *value);
Value *build_update_row(Builder *b, Value *array, Values indices, Value *value);
Value *build_copy(Builder *b, Value *v); // A scalar is its own copy.
Value *build_blank(Builder *b, CoreType type);
Value *build_literal(Builder *b, CoreType type, Values items);
Value *build_table(Builder *b, CoreType type, PackedScalars table); // Keeps the table.
// An array of this type with `element` everywhere; the element itself for a scalar type.
Value *build_fill(Builder *b, CoreType type, Value *element);
Value *build_zero(Builder *b, CoreType type);

// A dimension on which the arms differ becomes a result: one that both yield, else an added one.
Values build_if(Builder *b, Value *condition, Block *then, Block *otherwise);
// `count` is NULL for a while loop. The results take the types of the body's parameters.
Values build_loop(Builder *b, Values initial, Value *count, size_t condition, Block *body);
// The callee's yields must be set, if only to values of the right types during recursion. Their
// dimensions are constants, parameters or other yields.
Values build_call(Builder *b, Function *callee, Values args);

// One type for each row that the body yields; its dimensions are in scope outside.
Values build_par(Builder *b, Value *width, Block *body, CoreTypes rows, Combiners reductions);
// Every yield is a row, whose dimensions are in scope outside.
Values build_map(Builder *b, Value *width, Block *body);
// The inclusive prefixes, then the exclusive ones.
Values build_scan(Builder *b, Combiners combiners, Values operands);
// The combiner that applies one binary operation to one scalar.
Combiner build_combiner(Builder *b, PrimOp op, Value *neutral);
// A borrowed list of one, valid while the combiner is.
static inline Combiners combiners_of(Combiner *one) { return (Combiners){one, 1, 0}; }

Value *build_accumulate(Builder *b, Values arrays, Combiner combiner, bool distinct);
void build_emit(Builder *b, Value *accumulator, Values indices, Values values);
Values build_finish(Builder *b, Value *accumulator);

// Cloning. A renaming maps old values to new ones, in the scratch arena; a value that is not in it
// stands for itself, and a token that is no longer needed maps to the constant true. Each function
// adds the values that it clones. Emits to an accumulator that maps to true are left out.
Value *renamed(const Map *renaming, Value *v);
// A visitor's `use`, for one whose data is a renaming.
void rename_use(Visitor *v, Value **slot);
Values renamed_all(Builder *b, const Map *renaming, Values values);
CoreType renamed_type(Builder *b, const Map *renaming, CoreType type);
// The renamed tokens that are still needed.
Values needed_guards(Builder *b, const Map *renaming, Values guards);
void rename_all(Builder *b, Map *renaming, Values from, Values to);
// Appends a copy of the statement, folded where it can be.
void build_clone(Builder *b, Map *renaming, const Stm *s);
// Appends a copy of the block's statements, with `args` for its parameters; returns its yields.
Values build_inline(Builder *b, Map *renaming, const Block *block, Values args);
// A copy that sees the current block's values.
Block *clone_block(Builder *b, Map *renaming, const Block *block);
Combiner clone_combiner(Builder *b, Map *renaming, Combiner combiner);

// An existing value equal to the operation on these operands, or NULL. It may build simpler ones.
Value *fold_prim(Builder *b, PrimOp op, Value *const *args, PrimType result);

#endif

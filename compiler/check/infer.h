// infer.h: the first inference, of types without their sizes.
#ifndef ARRC_CHECK_INFER_H
#define ARRC_CHECK_INFER_H

#include "compiler/check/checker.h"

// unify.c

Type *variable_new(Checker *k, Span span);
Type *variable_among(Checker *k, Span span, PrimSet prims);
// A record or a sum that has at least this field.
Type *variable_with_field(Checker *k, Span span, TypeKind kind, TypeField field);
bool skeletons_unify(Checker *k, Type *a, Type *b);
// Unifies, or reports at `span` and gives false. The caller may add notes.
bool expect_type(Checker *k, Span span, Type *expected, Type *found);
// Like expect_type with a variable_among.
bool expect_among(Checker *k, Span span, PrimSet prims, Type *found);
// The type, or the error type after a report if it has too many parts to work with. Types share
// their parts, so each line of a program can double one.
Type *limit_type(Checker *k, Type *type, Span span);
void demand(Checker *k, Demand demand);
// Defaults what is overloaded, checks the demands, and makes the variables left in the type of
// `binder` (which may be NULL) its parameters. Sizes are inferred next.
void finish_inference(Checker *k, Binder *binder);

// infer.c

Type *infer_exp(Checker *k, Exp *exp);
// For a name that already has its binder.
Type *infer_instance(Checker *k, Exp *name);
Type *infer_function(Checker *k, ValueDef *def);
// Points at the reason why `function` wants what it does as its argument number `index`.
void note_parameter(Checker *k, const Exp *function, size_t index);

// infer_pattern.c

// Checks the pattern against `type` (may be NULL), the type of the value at `source`, and then
// brings its names into scope. `group` is as for scope_declare.
void infer_pattern(Checker *k, Pattern *pattern, Type *type, size_t group, Span source);
// `hint` is a type that the literal probably has, or NULL.
Type *infer_literal(Checker *k, const Literal *literal, Span span, Type *hint);
// Gives a literal its value, once its type is known. `negated` if it is the operand of a `-`.
void finish_literal(Checker *k, Literal *literal, Span span, Type *type, bool negated);
void finish_table(NumberTable *table, Type *element);
// Builds a record or a sum, and reports a field that occurs twice.
Type *type_with_written_fields(Checker *k, TypeKind kind, TypeFields fields, const Span *spans);
// The sum type of a constructor with this payload.
Type *infer_constructor(Checker *k, Identifier id, Types payload);

#endif

// sizes.h: sizes, and the operations on types that involve them.
#ifndef ARRC_CHECK_SIZES_H
#define ARRC_CHECK_SIZES_H

#include "compiler/check/checker.h"

// size.c

Exp *size_constant(Checker *k, uint64_t value);
Exp *size_of_binder(Checker *k, Binder *binder);
Exp *size_arithmetic(Checker *k, Builtin operation, Exp *left, Exp *right);
// A new size. `origin` completes "`n` is ...", said of `span`.
Binder *size_introduce(Checker *k, Role role, Span span, const char *origin);
// Resolves, and drops the wrappers that do not change a value.
Exp *size_strip(Exp *size);
// The size's binder if it is a bare name, or NULL.
Binder *size_binder(Exp *size);
// The size's binder if it is still to be solved, or NULL.
Binder *size_flexible(Exp *size);
bool size_is_constant(Exp *size, int64_t value);
// Sizes may double with each step of a program, so one of more nodes than this is forgotten.
enum { LARGEST_SIZE = 400 };
// The number of nodes, or some number above LARGEST_SIZE.
size_t size_weight(Exp *size);
bool type_has_size_over(Checker *k, Type *type, size_t weight);
// For sizes that cannot be forgotten, in written types and in functions' types: the type, or the
// error type after a report if one is too large to work with.
Type *limit_sizes(Checker *k, Type *type, Span span);
// Why a checked expression cannot be a size ("binds a name"), or NULL if it can.
const char *size_objection(Checker *k, Exp *exp);
// The checked expression as a size, or NULL if it cannot be one.
Exp *size_from_exp(Checker *k, Exp *exp);
typedef bool SizeRelation(Checker *k, Exp *a, Exp *b);
// Whether two stripped sizes have the same outermost form, with related operands.
bool sizes_correspond(Checker *k, Exp *a, Exp *b, SizeRelation *related);
bool sizes_equal(Checker *k, Exp *a, Exp *b);

typedef struct {
    Binders binders; // Those of sizes and local values, each once.
    Types variables;
} Free;
Free free_in_type(Checker *k, Type *type);
Binders free_in_size(Checker *k, Exp *size);
Binders free_in_arg(Checker *k, TypeArg arg);
bool binders_contain(Binders binders, const Binder *binder);
// The dimensions that can be read from a value: all but those under a function or a quantifier.
// `certain` also leaves out those inside an abstract type's type arguments, which it may ignore.
Exps value_sizes(Checker *k, Type *type, bool certain);
// Replaces what value_sizes lists, not `certain`.
Type *with_value_sizes(Checker *k, Type *type, Exps sizes);
bool sizes_witness(Exps sizes, const Binder *binder);

// substitute.c

typedef struct {
    Exp *form, *replacement;
} SizeRewrite;

// Start one with `substitution(k)`. All its replacements happen at once.
typedef struct Substitution Substitution;
struct Substitution {
    TypeMap map;
    Map meanings;
    const Substitution *outer; // Gives the meanings that this one lacks; may be NULL.
    Binders *unmet;            // If set, it collects the binders that were looked up in vain.
    VEC(SizeRewrite) rewrites;
    Map done; // Compound sizes and modules, which are shared widely.
};
Substitution substitution(Checker *k);
void substitute_size_for(Substitution *s, const Binder *binder, Exp *size);
// `type` may mention `params`, which stand for the arguments that the binder is given.
void substitute_type_for(Substitution *s, const Binder *binder, Binders params, Type *type);
void substitute_binder_for(Substitution *s, const Binder *binder, Binder *replacement);
bool substitution_has(const Substitution *s, const Binder *binder);
Type *substitute_type(Substitution *s, Type *type);
Exp *substitute_size(Substitution *s, Exp *size);
// The binder that replaces this one, or itself.
Binder *substitute_binder(const Substitution *s, Binder *binder);
// Size arguments may be NULL, to leave sizes alone.
Type *instantiate(Checker *k, Type *type, Binders params, const TypeArg *args);
Type *replace_binder(Checker *k, Type *type, const Binder *binder, Exp *size);

// existential.c

// Whether any size is quantified outside function types.
bool type_hides_sizes(Type *type);
// Gives a new size to each that is quantified outside function types, and appends it to `opened`.
Type *open_existentials(Checker *k, Type *type, Role role, Span span, const char *origin,
                        Binders *opened);
// A type that does not mention `hidden`, and says as much as can be said with existential sizes.
// NULL if a function's parameter needs one of them; that one is `k->current.mismatch.escaped`.
Type *hide_binders(Checker *k, Type *type, Binders hidden);

// unify_sizes.c

// A type of this skeleton, with sizes that are still to be found.
Type *type_unsized(Checker *k, Type *skeleton, Span span);
// Resolves to a type that is not a variable, or makes all of the type so.
Type *type_force(Checker *k, Type *type);
Type *type_force_all(Checker *k, Type *type);
// Has no effect if it fails.
bool sizes_unify(Checker *k, Exp *expected, Exp *found);
// Whether a value of type `found` can be used as an `expected`. Their skeletons must be equal.
bool types_unify(Checker *k, Type *expected, Type *found);
// Unifies, or reports at `span` and gives false. The caller may add notes.
bool expect_sized(Checker *k, Span span, Type *expected, Type *found);
// Notes why the last unification failed, and where the sizes involved came from.
void explain_mismatch(Checker *k);
void explain_size(Checker *k, const Binder *binder);

// sizing.c

Type *size_exp(Checker *k, Exp *exp);
// Gives the expression `type`, with unknown sizes for those that are existential or too large.
Type *size_result(Checker *k, Exp *exp, Type *type, const char *origin);
// A written type, whose anonymous sizes are left to inference. They are appended to `anonymous`.
Type *size_annotation(Checker *k, TypeExp *exp, Binders *anonymous);
// Gives sizes to the types that nothing constrained.
void finish_sizing(Checker *k);

// sizing_binding.c

// Gives the function's type, and generalises its binder (if any) over the sizes left open.
Type *size_function(Checker *k, ValueDef *def);
Type *size_lets(Checker *k, Exp *exp);
// Says that the expression, or the lambda's result, can hide no size. Branches that give it then
// make their sizes equal where they can, which other branches do only to sizes of their own.
void demand_regular_result(Checker *k, const Exp *exp);
Type *size_if(Checker *k, Exp *exp);
Type *size_match(Checker *k, Exp *exp);
Type *size_loop(Checker *k, Exp *exp);

#endif

// checker.h: the state and the services that the checker's files share.
//
// Each top-level definition goes through these steps, and stops after one that finds an error:
//   1. infer.c      resolves names and infers types without sizes ("skeletons");
//   2. sizing.c     walks it again, knowing every skeleton, and infers the sizes;
//   3. causality.c  checks that each size is known by the time it is needed;
//   4. consume.c    checks that nothing is used after it was consumed.
#ifndef ARRC_CHECK_CHECKER_H
#define ARRC_CHECK_CHECKER_H

#include "compiler/base/diag.h"
#include "compiler/check/check.h"

typedef struct Module Module;
typedef struct Signature Signature;
typedef struct Holding Holding;

// How a binder behaves when a size mentions it.
typedef enum {
    ROLE_NAMED,        // Stands for itself, within its scope.
    ROLE_FLEXIBLE,     // Waits for a solution.
    ROLE_UNKNOWN,      // Stands for a size that is found at run time.
    ROLE_HYPOTHETICAL, // Stands for any size, while two function types are compared.
} Role;

// A set of primitive types.
typedef uint16_t PrimSet;
enum {
    PRIMS_SIGNED = 1 << PRIM_I8 | 1 << PRIM_I16 | 1 << PRIM_I32 | 1 << PRIM_I64,
    PRIMS_INTEGER = PRIMS_SIGNED | 1 << PRIM_U8 | 1 << PRIM_U16 | 1 << PRIM_U32 | 1 << PRIM_U64,
    PRIMS_FLOAT = 1 << PRIM_F16 | 1 << PRIM_F32 | 1 << PRIM_F64,
    PRIMS_NUMBER = PRIMS_INTEGER | PRIMS_FLOAT,
    PRIMS_BOOL = 1 << PRIM_BOOL,
    PRIMS_PRIMITIVE = PRIMS_NUMBER | PRIMS_BOOL,
    PRIMS_EQUALITY = 0, // Not a set: see DEMAND_EQUALITY.
};

struct BinderFacts {
    Role role;
    // When it came into scope. Something flexible cannot be solved in terms of a later name.
    uint32_t stamp;
    uint32_t visit;      // The last walk that met it.
    uint32_t quantified; // How many types that bind it enclose the current walk.
    PrimSet prims;       // What a built-in operator's type parameter may be.
    bool used;
    bool always_new;    // A constant that is made anew at each use, from no other constant.
    bool available;     // Has its value at the point that the causality check has reached.
    const char *origin; // Of an introduced size; completes "`n` is ...".
    Binder *same_as;    // The value that this one only renames.
    Type *skeleton;     // Of a type parameter that varies only in its sizes.
    ValueDef *def;      // For pointing at a parameter.
    Exp *as_size;
    Holding *holding;
};

struct TypeVariable {
    uint32_t stamp;
    Span span;
    // While skeletons are inferred; at most one of the first two is set.
    PrimSet prims;
    Type *partial; // A record or a sum with the fields that are known so far.
    Lift lift;
    // While sizes are inferred.
    Type *skeleton;
    bool may_hide_sizes; // It instantiates a lifted parameter.
    bool opaque_result;  // Of an unknown function, and nothing has depended on its sizes.
};

typedef enum { DEMAND_UNLIFTED, DEMAND_NO_FUNCTION, DEMAND_EQUALITY } DemandKind;

// Something that must hold of a type once it is known.
typedef struct {
    DemandKind kind;
    Type *type;
    Span span;
    const char *subject; // What has the type: "an array element".
    const Binder *param; // Or the type parameter that it instantiates.
} Demand;

typedef enum { SPACE_TERM, SPACE_TYPE, SPACE_SIGNATURE, SPACE_COUNT } Space;

// What a name means, in a scope or a module. One of the last three is set.
typedef struct {
    Space space;
    Identifier id;
    Binder *binder;
    Module *module;
    Signature *signature;
} Member;

typedef struct ScopeEntry ScopeEntry;
struct ScopeEntry {
    Member member;
    ScopeEntry *shadowed;
    size_t position;
};

typedef struct {
    Map visible[SPACE_COUNT];
    VEC(ScopeEntry *) entries;
    bool incomplete; // A faulty module was opened, so a missing name proves nothing.
} Scope;

// Why sizes_unify or types_unify last failed.
typedef struct {
    Exp *expected, *found;
    Binder *escaped;
    const char *reason;  // Set when no size is at fault.
    const Type *lacking; // A record or a sum without `field`.
    Name field;
} Mismatch;

// What lasts for one top-level definition.
typedef struct {
    bool sizing;   // Skeletons are known.
    bool poisoned; // It uses something that had an error.
    size_t errors_before;
    uint32_t introduced_sizes;
    Types variables;
    VEC(Demand) demands;
    Binders locals;
    ValueDef *def;
    Binder *shadowed_self; // What the definition's own name means in its body, if not itself.
    Exps recursive_uses;
    Type *assumed_type;  // What those uses take the type of `def` to be.
    Binders solved;      // Flexible sizes, in the order of their solution.
    Map regular_results; // See demand_regular_result.
    Mismatch mismatch;
} Definition;

typedef struct {
    Compilation *c;
    Arena *arena;
    Scope scope;
    Definition current;
    Items *items;
    uint32_t binder_count, clock, visits;
    bool in_main_file;
    Map settled_records; // Wide ones that hide no size, and have none too large to track.
    Map file_modules;
    Type *prims[PRIM_TYPE_COUNT], *unit, *error;
    Binder *builtins[BUILTIN_COUNT], *copy, *error_binder;
    Module *intrinsics, *error_module;
    VEC(Name) tuple_fields;
} Checker;

static inline uint32_t tick(Checker *k) { return ++k->clock; }

static inline bool definition_failed(const Checker *k) {
    return k->current.poisoned || k->c->error_count > k->current.errors_before;
}

// types.c

Binder *binder_new(Checker *k, BinderKind kind, Identifier id);
// The same but for its identity.
Binder *binder_copy(Checker *k, const Binder *binder);
Type *type_new(Checker *k, Type type);
Type *type_array(Checker *k, Exp *size, Type *element);
Type *type_function(Checker *k, Type *param, Type *result);
Type *type_of_binder(Checker *k, Binder *binder, TypeArgs args);
// `body` itself when there are no sizes.
Type *type_exists(Checker *k, Binders sizes, Type *body);
// A record or a sum. Sorts `fields` in place.
Type *type_with_fields(Checker *k, TypeKind kind, TypeFields fields);
Type *type_tuple(Checker *k, Types components);
// NULL when the resolved record or sum has no such field.
Type *type_field(const Type *type, Name name);
// Also shortens the links that it follows, which a chain of `else if` makes as long as itself.
Type *type_resolve_and_shorten(Type *type);
// Resolves, and looks through existential quantifiers.
Type *type_skeleton(Type *type);
// Whether a value of the type is, or may contain, a function.
bool type_may_be_function(Type *type);
// What a value of the type may hide.
Lift type_lift(Type *type);
// The arguments that instantiate `params` with themselves.
TypeArgs identity_args(Checker *k, Binders params);

// A function from types to types, given by what it does to their immediate parts. Embed it as the
// first member of a struct to give it state.
typedef struct TypeMap TypeMap;
struct TypeMap {
    Checker *k;
    Type *(*type)(TypeMap *, Type *);
    Exp *(*size)(TypeMap *, Exp *); // May be NULL.
};
// Maps the parts of a type. Allocates only if one of them changes.
Type *type_map_parts(TypeMap *map, Type *type);

// stars.c

Stars *stars_field(Stars *stars, size_t index);
Stars *stars_of_type_exp(Checker *k, const TypeExp *exp);
Stars *stars_of_pattern(Checker *k, const Pattern *pattern);

Stars *stars_union(Checker *k, Stars *a, Stars *b);
// Whether `have` stars every part of `type` that `want` does, scalars aside.
bool stars_cover(Stars *have, Stars *want, Type *type);

// print.c

// Sizes are left out until they have been inferred.
const char *show_type(Checker *k, Type *type);
const char *show_size(Checker *k, Exp *size);
// "`f`" for a name or an application of one, and `otherwise` for the rest.
const char *show_name_of(Checker *k, const Exp *exp, const char *otherwise);

// walk.c

typedef void ExpVisitor(Exp **operand, void *data);
// Visits the immediate subexpressions in the order of evaluation. Types are not entered.
void exp_each_operand(Exp *exp, ExpVisitor *visit, void *data);
// A copy whose operands can be replaced. Not for expressions that bind names or update.
Exp *exp_copy(Arena *arena, const Exp *exp);
// Turns a checked `e` into `copy e`, in place.
void exp_wrap_in_copy(Checker *k, Exp *exp);
bool update_has_subscript(const Exp *update);
// The body of either kind of `let`; NULL for other expressions.
Exp *let_body(const Exp *exp);
// The place of the part that gives an expression its value: a chain of lets is too long to show.
Span result_span(const Exp *exp);
void pattern_binders(Arena *arena, const Pattern *pattern, Binders *out);
// The binder of a pattern that names the whole value, or NULL.
Binder *pattern_whole_binder(const Pattern *pattern);

// scope.c

static inline size_t scope_mark(const Checker *k) { return k->scope.entries.len; }
void scope_restore(Checker *k, size_t mark);
void scope_add(Checker *k, Member member);
// Adds a binder, and reports it if its name was already bound after `group`, a mark.
void scope_declare(Checker *k, size_t group, Binder *binder);
void scope_declare_params(Checker *k, size_t group, TypeParams params, Binders *out);
void scope_open(Checker *k, const Module *module);
const Member *scope_find(const Checker *k, Space space, Name name);
// Looks up a qualified name; reports it and gives NULL if there is none. With `used`, the path may
// go on past a value, and `*used` is the number of parts that name it.
const Member *scope_resolve(Checker *k, Space space, Path path, size_t *used);
// The error module, after a report, unless the path names a module.
Module *scope_resolve_module(Checker *k, Path path);
// Notes the candidate that `name` is most likely a misspelling of, if any.
void suggest_field(Checker *k, Name name, const Type *type);

// type_exp.c

typedef struct {
    Type *type; // Under a TYPE_EXISTS if it has anonymous or existential sizes.
    Lift lift;
} WrittenType;
// Called once in each of the two inferences.
WrittenType type_from_exp(Checker *k, TypeExp *exp);
// Both inferences, for a type outside any value. Gives the error type after an error.
WrittenType check_type_exp(Checker *k, TypeExp *exp);

// definition.c

void definition_begin(Checker *k);
void check_value_def(Checker *k, ValueDef *def, bool is_entry);
void warn_if_unused(Checker *k, const Binder *binder);

// coverage.c, causality.c, consume.c

void check_match_coverage(Checker *k, const Exp *match);
void check_irrefutable(Checker *k, Pattern *pattern);
void check_causality(Checker *k, ValueDef *def);
void check_consumption(Checker *k, ValueDef *def);

#endif

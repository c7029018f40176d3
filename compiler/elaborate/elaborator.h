// elaborator.h: the state and the routines that the files of compiler/elaborate share.
#ifndef ARRC_ELABORATE_ELABORATOR_H
#define ARRC_ELABORATE_ELABORATOR_H

#include "compiler/check/check.h"
#include "compiler/elaborate/static.h"

// One activation of a function or a module, or one Core block within it. Binders never shadow each
// other, so a frame is a table that only grows, and a closure simply keeps it.
typedef struct Frame {
    const struct Frame *outer;
    Map meanings;   // By Binder, and by Exp for one that is used as a size.
    bool is_module; // It holds the items of the program, or of a parametric module.
} Frame;

typedef enum {
    MEANING_VALUE,      // `value`
    MEANING_DEFINITION, // `def`, in `frame`; for a constant, `value` once it has been computed.
    MEANING_UNKNOWN,    // A size that computing `constant` will bind.
    MEANING_SIZE,       // `size`, in `frame`; evaluated whenever it is needed.
    MEANING_TYPE,       // `type`, in `frame`, over `params`; or the shape `value`, if that is set.
    MEANING_FUNCTOR,    // `functor`, in `frame`.
} MeaningKind;

typedef struct Meaning {
    MeaningKind kind;
    bool wanted;       // To be read from the value that read_sizes is walking.
    bool is_parameter; // A type parameter of a function.
    bool hidden;       // An existential size.
    Static *value;
    Frame *frame;
    const Binders *params;
    union {
        const ValueDef *def;
        struct Meaning *constant;
        Exp *size;
        Type *type;
        const Item *functor;
    };
} Meaning;

typedef enum {
    CALL_DEFINITION,
    CALL_OPERATOR,
    CALL_INTRINSIC,
    CALL_FLIPPED, // (f y): `args` holds the function and its second argument.

    CALL_ASSERTED, // assert c f: `args` holds the function.
    CALL_HOLE,     // ??? at a function type.
} CallableKind;

typedef struct Assertion Assertion;

struct Callable {
    CallableKind kind;
    const ValueDef *def;
    Frame *frame;   // Where `def` or a hole stands.
    Type *type;     // Before any argument.
    const Exp *use; // The name that gave this instance, in `use_frame`; may be NULL.
    Frame *use_frame;
    Span origin;  // The place in the user's code that named it, if any.
    Statics args; // Those given so far.
    struct Loan *loans;
    const Assertion *assertion;
};

// What attributes say about the code being elaborated.
typedef struct {
    bool unsafe;
    unsigned attributes; // For the next level of pars and loops.
} Hints;

typedef struct Specialisation Specialisation;

struct Elaborator {
    Compilation *c;
    Arena *arena; // Scratch.
    Program *program;
    Builder *b;
    Hints hints;
    const CallChain *calls;
    const Exp *noinline;                     // The expression under the latest #[noinline].
    size_t steps, skipped_checks, par_count; // Counts so far.
    size_t open_conditions;                  // Of `while` loops, around this code.
    Map nonnegative;                         // Values that are sizes.
    Map stored_rows; // The last dimension of each argument, by the one before it.
    Map globals;     // Values defined at the top of Program.init.
    Map intrinsics;  // Their implementations, by Binder.
    Map instances;   // Of parametric modules, by the hash of their arguments.

    // outline.c
    Map large_definitions, deep_definitions, large_calls, specialisations;
    VEC(Specialisation *) active, finished;
};

static inline Value *literal_size(Elaborator *el, int64_t n) { return core_i64(el->program, n); }
// Its type and size parameters.
static inline Binders type_params_of(const ValueDef *def) {
    return def->binder ? def->binder->params : (Binders){0};
}

// scope.c, functor.c: names, modules and constants.

Frame *frame_new(Elaborator *el, const Frame *outer);
Meaning *bind_meaning(Elaborator *el, Frame *frame, const void *key, Meaning meaning);
void bind_value(Elaborator *el, Frame *frame, const void *key, Static *value);
Meaning *find_meaning(const Frame *frame, const void *key); // NULL if there is none.
Meaning *require_meaning(Elaborator *el, Frame *frame, const Binder *binder);
// Binds each of `params` to its argument, which belongs to `arg_frame`.
void bind_arguments(Elaborator *el, Frame *frame, Binders params, const TypeArg *args,
                    Frame *arg_frame);
void bind_items(Elaborator *el, Frame *frame, Items items);
void bind_application(Elaborator *el, Frame *frame, const Item *item);
Static *evaluate_name(Elaborator *el, Frame *frame, const Exp *name);
Static *meaning_value(Elaborator *el, Frame *frame, const Binder *binder);

// Where code goes and what is said about it, saved while a function or a constant is elaborated.
typedef struct {
    Builder *b;
    Hints hints;
    const CallChain *calls;
} Context;
Context context_enter(Elaborator *el, Block *block);
void context_leave(Elaborator *el, Context outer);

// shape.c: types, as they are at run time.

typedef struct {
    Type *type;
    Frame *frame;
    Meaning *parameter; // Set if `type` is a function's type parameter.
} Unfolded;
// Without any existential quantifier around it.
Type *bare_type(Type *type);
// Sees through abstract types and existentials. The latter's sizes are read from `value`, or are 0
// if it is NULL.
Unfolded unfold_type(Elaborator *el, Frame *frame, Type *type, const Static *value);
Value *evaluate_size(Elaborator *el, Frame *frame, Exp *size);
Static *shape_of_type(Elaborator *el, Frame *frame, Type *type);
// The shape with NULL for every size, none of which need have a value yet.
Static *skeleton_of_type(Elaborator *el, Frame *frame, Type *type);
PrimType tag_type(size_t constructors);
// Gives each wanted meaning that stands alone in `type` its part of `value`.
void read_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value);
// Binds the binders to the sizes that they stand for in `value`.
void bind_sizes(Elaborator *el, Frame *frame, Binders sizes, Type *type, const Static *value);
// Records the compound sizes that `value` shows. Computing one again could be slow, or read an
// array that has since been consumed.
void remember_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value);
// For each of static_sizes(value): whether `type` gives it in terms of what `frame` binds already.
typedef VEC(bool) Flags;
Flags settled_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value);
// For each of static_sizes(value): the size that `type` demands of it.
Values demanded_sizes(Elaborator *el, Frame *frame, Type *type, const Static *value);

// size.c: sizes, and checks.

void note_nonnegative(Elaborator *el, Value *size);
// `n`, or 0 if it is negative: a size that is safe even where its check has been removed as dead.
Value *clamped(Elaborator *el, Value *n);
Value *is_nonnegative(Elaborator *el, Value *n);
// Whether it is a size, or a small sum or product of sizes.
bool is_known_size(Elaborator *el, const Value *n);
Value *is_valid_size(Elaborator *el, Value *n);
// Whether the size `actual` is `demanded`, which need not be a valid size.
Value *sizes_agree(Elaborator *el, Value *actual, Value *demanded);
// The number of the next value: everything older is outside any block opened after this.
static inline uint32_t value_mark(const Elaborator *el) { return el->program->value_count; }
bool is_older(const Elaborator *el, const Value *v, uint32_t mark);
// Computes here a size that arithmetic in a closed block made from older values; else NULL.
Value *hoisted(Elaborator *el, Value *size, uint32_t mark);
Value *both(Elaborator *el, Value *x, Value *y);
Value *either(Elaborator *el, Value *x, Value *y);
// A token, or NULL if no check is needed or wanted.
Value *require(Elaborator *el, Value *holds, const char *message, Values args);
// Makes the leaves of `s` wait for the tokens. Those made since `mark` are changed in place.
Static *guarded(Elaborator *el, Static *s, Values tokens, uint32_t mark);
// A token for the check that `actual` sizes are the `demanded` ones. It fails with
// "<what> [3][4] <relation> [3][5]".
Value *require_sizes(Elaborator *el, Values actual, Values demanded, const char *what,
                     const char *relation);
// `value` with the `demanded` sizes, once the token holds.
Static *resized(Elaborator *el, Static *value, Values demanded, Value *token);

// overflow.c

// An entry point's argument exists, so its rows need no check.
void note_stored(Elaborator *el, const Value *array);
// Checks that the sum or the product of two sizes does not wrap.
void require_fitting(Elaborator *el, PrimOp op, Value *x, Value *y);
// The same for each step of a small expression in sizes, whose result is about to become one.
void require_fitting_parts(Elaborator *el, Value *size);

// expression.c, pattern.c, control.c, attribute.c

Static *evaluate(Elaborator *el, Frame *frame, const Exp *e);
static inline Value *evaluate_scalar(Elaborator *el, Frame *frame, const Exp *e) {
    return evaluate(el, frame, e)->value;
}
void bind_pattern(Elaborator *el, Frame *frame, const Pattern *pattern, Static *value);
Value *pattern_matches(Elaborator *el, const Pattern *pattern, const Static *value);
Static *evaluate_if(Elaborator *el, Frame *frame, const Exp *e);
Static *evaluate_match(Elaborator *el, Frame *frame, const Exp *e);
Static *evaluate_loop(Elaborator *el, Frame *frame, const Loop *loop);
// Ends the open block, which computed `right`, as the right operand of && or ||.
Value *close_short_circuit(Elaborator *el, bool is_and, Value *left, Value *right);
Static *evaluate_attributed(Elaborator *el, Frame *frame, const Exp *e);
bool has_attribute(Attributes attributes, const char *name);
// For the inside of a par or a loop. Returns the hints for the statement itself; restore them.
Hints hints_descend(Elaborator *el);

// assertion.c

Static *evaluate_assertion(Elaborator *el, Frame *frame, const Exp *e);
Static *call_asserted(Elaborator *el, const Callable *call);
Static *hole_of_type(Elaborator *el, Frame *frame, Type *type);
Static *call_hole(Elaborator *el, const Callable *call);

// array.c, subscript.c, operator.c

Static *evaluate_array(Elaborator *el, Frame *frame, const Exp *e);
Static *evaluate_string(Elaborator *el, const Exp *e);
Static *evaluate_range(Elaborator *el, Frame *frame, const Exp *e);
Static *evaluate_index(Elaborator *el, Frame *frame, const Exp *e);
Static *evaluate_update(Elaborator *el, Frame *frame, const Exp *e);
Static *apply_operator(Elaborator *el, Builtin op, Static *left, Static *right);
// With the checks that the language demands of division and powers.
Value *checked_prim(Elaborator *el, PrimOp op, Value *const *args, PrimType result);

// call.c, outline.c, close_functions.c, intrinsic.c

Static *static_function(Elaborator *el, Callable callable);
Static *apply(Elaborator *el, Static *function, Static *arg);
Static *apply2(Elaborator *el, Static *function, Static *first, Static *second);
Static *apply_all(Elaborator *el, Static *function, Statics args, bool noinline);
// Runs a definition on all of its arguments.
Static *call_definition(Elaborator *el, const Callable *call, bool noinline);
// A frame in which the definition's type and size parameters have meanings.
Frame *open_definition(Elaborator *el, const Callable *call);
Static *run_definition(Elaborator *el, Frame *frame, const Callable *call);
// The result of calling a Core function, or NULL if the call is better inlined.
Static *call_outlined(Elaborator *el, Frame *frame, const Callable *call, bool noinline);
// Inlines the call, and remembers whether it was large.
Static *call_inlined(Elaborator *el, Frame *frame, const Callable *call);
// Completes the outlined functions, and adds them to the program.
void close_functions(Elaborator *el);
size_t intrinsic_arity(const Binder *intrinsic);
Static *apply_intrinsic(Elaborator *el, const Callable *call);

// ownership.c

// Marks each leaf of `shape` that is under a star.
void starred_leaves(Elaborator *el, const Stars *stars, const Static *shape, Flags *out);
// A constant's value, as one use at the type `seen` may have it.
Static *constant_for_use(Elaborator *el, Static *value, Type *seen);
// The function is about to wait for more arguments, holding those from `first` on as well.
void lend_arguments(Elaborator *el, Callable *call, size_t first);
// The function is about to run: replaces held arguments that an earlier run may have consumed.
void redeem_arguments(Elaborator *el, Callable *call);

#endif

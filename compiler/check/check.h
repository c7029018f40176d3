// check.h: the type checker, and what a checked program promises to the elaborator.
//
// Names. Every EXP_NAME has a binder. Modules are gone: the program is a list of items, each of
// which binds some binders, and a name inside a module is just another binder.
//
// Types. Every expression and pattern has a type. A literal has its value, and a built-in operator
// has its operand type as its one argument. `&&` and `||` short-circuit when applied infix.
//
// Instances. A use of a binder with `params` has one argument for each, meaningful in the
// environment of the use. Arguments are best evaluated on demand: a size parameter that stands
// alone in the type of a value parameter can be read from that value instead, at no cost, and
// likewise the sizes within a type parameter. The rest (the row of a `map` over nothing, the n of
// `rep` or `unflatten`, `[]`, the unused payloads of a sum) can always be evaluated. Only a size
// bound by a TYPE_EXISTS has no value. A recursive use has arguments like any other.
//
// Sizes. A size is an expression over binders in scope. A BINDER_SIZE with a `solution` means that
// expression; any other gets its value in one of these ways:
//   - it is among the `params` of an enclosing definition;
//   - it is in the `new_sizes` of an expression evaluated earlier, possibly a part of an earlier
//     sibling: in `length (filter p xs)`, the argument gives the n of `length`;
//   - it is among the `sizes` of a let or a loop, or the `unknowns` of a constant.
// "Earlier" is in this order: the arguments of an application from right to left, then its
// function; for an infix one the left operand, the right, then the operator; for an update with a
// subscript the subscripts, the value, then the target; all else as written.
// To read a size from a value, walk its type (expanding abstract types) beside the value until the
// binder stands alone as a dimension. One that stands nowhere alone is never needed.
// In `iota (f x)` the size of the result is the argument's own node, marked `used_as_size`; by
// remembering its value, the elaborator avoids computing it again.
#ifndef ARRC_CHECK_CHECK_H
#define ARRC_CHECK_CHECK_H

#include "compiler/base/compilation.h"
#include "compiler/check/types.h"

typedef enum {
    // Binds `value->binder`, and `value->unknowns`. Matching a signature makes such items too:
    // `def f <the signature's params> = <the implementation, instantiated>`, without parameters.
    ITEM_VALUE,
    // The abstract type `binder`, given arguments for its `params`, stands for `definition`.
    ITEM_TYPE,
    // A parametric module: a function from the meanings of some binders (values, sizes, types and
    // functors alike) to the meanings of others, closed over the current environment.
    ITEM_FUNCTOR,
    // Runs the functor's body with its `inputs` meaning what `arguments` mean here; then `results`
    // mean what its `outputs` mean there. Binders that correspond have corresponding `params`.
    ITEM_APPLY,
} ItemKind;

struct Item {
    ItemKind kind;
    union {
        ValueDef *value;
        struct {
            Binder *binder;
            Type *definition;
        } type;
        struct {
            Binder *binder;
            Binders inputs, outputs;
            Items body;
        } functor;
        struct {
            Binder *functor;
            Binders arguments, results;
        } apply;
    };
};

// Fills the program's checked fields. False if it reported errors.
bool check_program(Compilation *c, SourceProgram *program);

#endif

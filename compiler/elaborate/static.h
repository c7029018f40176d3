// static.h: what the elaborator knows of a value. Its structure is known at compile time; its
// leaves, and the sizes of its arrays, are Core values.
//
// An array keeps its size apart from its rows, and its rows are one tree whose leaves have an extra
// outer dimension. So an array of records is a record of arrays, and [n]() has a size but no leaf.
// A leaf's own dimensions equal those sizes at run time, without always being the same Values.
//
// A static value also serves as a shape, which is a type with its sizes evaluated. The leaves of a
// shape are ignored, and may be missing.
#ifndef ARRC_ELABORATE_STATIC_H
#define ARRC_ELABORATE_STATIC_H

#include "compiler/core/builder.h"

typedef struct Elaborator Elaborator;
typedef struct Callable Callable;
typedef struct Static Static;
typedef VEC(Static *) Statics;

typedef enum {
    STATIC_LEAF,
    STATIC_ARRAY,  // One part: the rows.
    STATIC_RECORD, // The fields, in the order of the type's.
    STATIC_SUM,    // The tag, then a tuple for each constructor. Unused ones hold zeros.
    STATIC_FUNCTION,
    STATIC_ACCUMULATOR,
} StaticKind;

struct Static {
    StaticKind kind;
    PrimType elem; // Of a leaf.
    bool named;    // Its leaves have been given a variable's name.
    union {
        Value *value;       // A leaf, or an accumulator (NULL if its array has no leaves).
        Value *size;        // Never negative, even where a check has failed.
        Callable *callable; // NULL in a shape.
    };
    size_t count;
    Static *parts[];
};

// The caller fills in the parts.
Static *static_new(Elaborator *el, StaticKind kind, size_t count);
// A copy of the outermost node.
Static *static_like(Elaborator *el, const Static *model);
Static *static_leaf(Elaborator *el, Value *value);
Static *static_leaf_shape(Elaborator *el, PrimType elem);
Static *static_array(Elaborator *el, Value *size, Static *rows);
Static *static_tuple(Elaborator *el, Statics parts);
Static *static_pair(Elaborator *el, Static *first, Static *second);
Static *static_unit(Elaborator *el);
static inline Static *static_rows(const Static *array) { return array->parts[0]; }
// What lies under `depth` dimensions.
Static *static_peel(Static *array, size_t depth);
bool static_contains(const Static *s, StaticKind kind);

// Both from left to right and from the outside in. Missing leaves are left out.
Values static_leaves(Elaborator *el, const Static *s);
Values static_sizes(Elaborator *el, const Static *s);
// These replace what those list.
Static *with_leaves(Elaborator *el, const Static *shape, Values leaves);
Static *with_sizes(Elaborator *el, const Static *s, Values sizes);
Static *without_leaves(Elaborator *el, const Static *shape);
// The types of a shape's leaves, by its sizes.
CoreTypes leaf_types(Elaborator *el, const Static *shape);

// A value of this shape whose leaves are new parameters of the open block.
Static *static_params(Elaborator *el, const Static *shape);
// A value of this shape whose leaves are new results of the statement.
Static *static_results(Elaborator *el, Stm *s, const Static *shape);
Static *static_zeros(Elaborator *el, const Static *shape);
Static *static_blank(Elaborator *el, const Static *shape);
Static *static_map(Elaborator *el, const Static *s, Value *(*build)(Builder *, Value *));
// The element or row at these indices, unchecked.
Static *static_row(Elaborator *el, Static *array, Values indices);
// The same value, with views wherever a leaf's dimensions are not the very Values of its sizes.
// Those views wait for the tokens.
Static *static_conformed(Elaborator *el, const Static *s, Values tokens);
void static_name(Static *s, Name name);

#endif

// entry.h: the source-level types of an entry point, for executables, the C API and the manifest.
// A value travels as its leaves, in order: scalars, and regular arrays of scalars. In the entry's
// function each array leaf is its dimensions (i64) followed by the array.
#ifndef ARRC_CORE_ENTRY_H
#define ARRC_CORE_ENTRY_H

#include "compiler/base/name.h"
#include "compiler/core/prim.h"

typedef struct {
    PrimType elem;
    size_t rank;
} EntryLeaf;

typedef enum {
    ENTRY_PLAIN,  // A scalar or an array of scalars: one leaf.
    ENTRY_RECORD, // A record or tuple, or an array of them: its fields' leaves.
    ENTRY_SUM,    // A tag leaf, then each constructor's leaves; or an array of such.
    ENTRY_HIDDEN, // Only the leaves are known, as for an array of empty tuples.
} EntryKind;

typedef struct EntryType EntryType;

typedef struct {
    Name name;
    const EntryType *type; // A constructor's payload is a tuple.
} EntryField;

struct EntryType {
    EntryKind kind;
    const char *name; // As the program writes it, without sizes: "[][]f32", "(i32, bool)".
    size_t rank;      // Of the array around the record or sum; 0 if there is none.
    VEC(EntryLeaf) leaves;
    VEC(EntryField) fields;
    // The rest is known only from arr source, and may be missing there too.
    const EntryType *element;     // Of an array of records or sums, without all its dimensions.
    const char *former_name;      // Libraries of arrc 0.1 spelt some abbreviations out.
    const char *doc, *definition; // Of an abbreviation.
    // Of a sum, for each dimension of each leaf: a constant, or a negative number that equal sizes
    // share.
    VEC(int64_t) sizes;
};

typedef struct {
    Name name; // NULL for a result, and for a parameter that is a pattern.
    const EntryType *type;
    bool unique; // A consumed parameter, or a result that aliases nothing.
} EntryValue;

typedef struct {
    Name name;
    VEC(EntryValue) params;
    VEC(EntryValue) results; // One for each part of a tuple; otherwise one.
    bool returns_tuple;
    const char *doc, *declaration; // From the source; either may be NULL.
    VEC(const char *) attributes;
} EntrySignature;

#endif

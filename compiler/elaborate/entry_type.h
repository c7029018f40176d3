// entry_type.h: describes the types of an entry point's parameters and results for its callers.
#ifndef ARRC_ELABORATE_ENTRY_TYPE_H
#define ARRC_ELABORATE_ENTRY_TYPE_H

#include "compiler/elaborate/elaborator.h"

// An array such as [n]() has no leaf to carry its size, so it travels with an extra one.
#define STAND_IN_TYPE PRIM_BOOL
bool needs_stand_in(const Static *shape);

// The source text that gave a type, for the names of abbreviations.
typedef struct {
    const TypeExp *exp; // May be NULL.
    bool is_indirect;   // It stands in an abbreviation or a function type: see `former_name`.
} Annotation;

const EntryType *describe_type(Elaborator *el, Frame *frame, Type *type, Annotation written);
bool is_written_as_name(const TypeExp *written);
// The part of an annotation that gives one field of a record.
Annotation written_field(Annotation written, Name field);

#endif

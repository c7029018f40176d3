// entry_types.h: the types that a program's entry points use, with the types of their parts, each
// listed once. They become the program's ArrTypes, and a library's structs.
#ifndef ARRC_EMIT_ENTRY_TYPES_H
#define ARRC_EMIT_ENTRY_TYPES_H

#include "backend_gpu/emit/writer.h"

typedef struct ListedType ListedType;
struct ListedType {
    const EntryType *type;
    const char *name; // Unique in the list, but for a payload's.
    VEC(Name) former_names;
    size_t index, rank;
    bool is_payload;                // The tuple of a constructor, which is no type to a caller.
    const ListedType *element;      // If it is an array.
    VEC(const ListedType *) fields; // None for an array of sums.
};

typedef struct {
    Emitter *e;
    VEC(ListedType *) types;
    Map by_name;
} TypeList;

// The same program always gives the same list.
TypeList type_list_of(Emitter *e);
const ListedType *listed_type(TypeList *list, const EntryType *type);
// What the entry point returns, as one value.
const ListedType *listed_result(TypeList *list, const EntrySignature *entry);
static inline bool listed_is_scalar(const ListedType *t) {
    return t->type->kind == ENTRY_PLAIN && t->rank == 0;
}

// Defines the array `arr_types`.
void write_type_list(Writer *w, const TypeList *list);
void put_leaf_types(Writer *w, const EntryType *type); // Their count, then the array.

#endif

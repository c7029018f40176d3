// handle.h: values of a program's types, as a library's callers and a server's clients hold them.
// Handles share blocks, and never see each other's changes. All but arr_handle_free need the
// context entered. One that makes a value may leave it in `*made` after a failure too, to be freed.
#ifndef ARRC_RUNTIME_HANDLE_H
#define ARRC_RUNTIME_HANDLE_H

#include "runtime/context.h"

typedef struct {
    const ArrType *type;
    const ArrCommon *home;
    ArrDoubt *doubt; // Set if it was made by work that may yet fail.
    bool is_consumed;
    ArrLeaf *leaves;
} ArrHandle;

// Where a function takes a `part`, that is the address of a scalar, or else an ArrHandle.
static inline bool arr_type_is_scalar(const ArrType *type) {
    return type->kind == ARR_KIND_PLAIN && type->rank == 0;
}
static inline const void *arr_handle_as_part(const ArrHandle *value) {
    return arr_type_is_scalar(value->type) ? (const void *)&value->leaves->scalar : value;
}

// Whether arr_handle_check would pass it at first sight.
static inline bool arr_handle_is_usual(const ArrContext *ctx, const ArrType *type,
                                       const ArrHandle *value) {
    return value && value->type == type && value->home == ctx->common && !value->is_consumed &&
           !value->doubt;
}

static inline int arr_type_dimension_count(const ArrType *type) {
    int count = 0;
    for (int i = 0; i < type->leaf_count; i++) count += type->leaves[i].rank;
    return count;
}

// Whether an entry point may overwrite its blocks, since nothing else refers to them.
static inline bool arr_handle_owns_blocks(const ArrHandle *value) {
    for (int i = 0; i < value->type->leaf_count; i++)
        if (value->leaves[i].block && value->leaves[i].block->references > 1) return false;
    return true;
}

// handle_life.c
// Its leaves are zeros, with no blocks.
ARR_API ArrStatus arr_handle_new(ArrContext *ctx, const ArrType *type, ArrHandle **made);
ARR_API void arr_handle_free(ArrContext *ctx, ArrHandle *value);
ARR_API void arr_handle_consume(ArrContext *ctx, ArrHandle *value);

// handle_call.c
// `result` is a new handle of the entry point's result type. Once the entry point has started, the
// arguments that it consumes can only be freed.
ARR_API ArrStatus arr_handle_call(ArrContext *ctx, const ArrEntry *entry, const void *const *parts,
                                  ArrHandle *result);

// handle.c
ARR_API ArrStatus arr_misuse(ArrContext *ctx, const char *problem, const ArrType *type);
// Whether they differ in nothing but their names.
ARR_API bool arr_types_agree(const ArrType *x, const ArrType *y);
// Fails unless the value can be read, and has the type.
ARR_API ArrStatus arr_handle_check(ArrContext *ctx, const ArrType *type, const ArrHandle *value);
ARR_API ArrStatus arr_handle_inherit_doubt(ArrContext *ctx, ArrHandle *to, const ArrHandle *from);
// Gives each array leaf that has no block one for its shape.
ARR_API ArrStatus arr_handle_allocate(ArrContext *ctx, ArrHandle *value, bool zeroed);
// Copies the blocks that it shares, so that it can be overwritten.
ARR_API ArrStatus arr_handle_own(ArrContext *ctx, ArrHandle *value);
// Fails if the leaves, which came from outside, are no value of its type.
ARR_API ArrStatus arr_handle_validate(ArrContext *ctx, const ArrHandle *value);
// A record or an array of them from a part for each field, or a sum from a variant's payload.
ARR_API ArrStatus arr_handle_construct(ArrContext *ctx, const ArrType *type, int variant,
                                       const void *const *parts, ArrHandle **made);
// A checked value's field, or the tuple of its variant's payload.
ARR_API ArrStatus arr_handle_project(ArrContext *ctx, const ArrHandle *whole, const ArrField *field,
                                     ArrHandle **made);
ARR_API ArrStatus arr_handle_variant(ArrContext *ctx, const ArrHandle *sum, int *variant);

// handle_array.c. Arrays are checked by the caller, and have their type's rank of indices.
ARR_API int64_t arr_leaf_bytes(ArrLeafType type, const ArrLeaf *leaf); // -1 for no possible array.
ARR_API ArrStatus arr_array_upload(ArrContext *ctx, const ArrType *type, const void *data,
                                   const int64_t *shape, ArrHandle **made);
ARR_API ArrStatus arr_array_wrap(ArrContext *ctx, const ArrType *type, uint64_t memory,
                                 const int64_t *shape, ArrHandle **made);
ARR_API ArrStatus arr_array_download(ArrContext *ctx, const ArrHandle *array, void *data);
ARR_API ArrStatus arr_array_index(ArrContext *ctx, const ArrHandle *array, const int64_t *indices,
                                  ArrHandle **made);
ARR_API ArrStatus arr_array_set(ArrContext *ctx, ArrHandle *array, const int64_t *indices,
                                const ArrHandle *element);
// `elements` is an array of pointers to handles, whatever type it gives them.
ARR_API ArrStatus arr_array_assemble(ArrContext *ctx, const ArrType *type, const void *elements,
                                     const int64_t *shape, ArrHandle **made);

// handle_store.c: the stored form, which docs/library.md gives.
ARR_API size_t arr_handle_stored_bytes(const ArrHandle *value);
ARR_API ArrStatus arr_handle_store(ArrContext *ctx, const ArrHandle *value, char *to);
ARR_API ArrStatus arr_handle_restore(ArrContext *ctx, const ArrType *type, const char *from,
                                     ArrHandle **made);

#endif

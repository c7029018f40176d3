// library.h: what the functions of a generated library's API have in common. Every array and opaque
// value is an ArrHandle, whatever struct the API calls it, so the generated functions only cast and
// pass a description of the type.
#ifndef ARRC_RTS_LIBRARY_H
#define ARRC_RTS_LIBRARY_H

#include "rts_include/runtime.h"

// What the text of the runtime, which comes first in a library, has already declared.
ARR_API const char *arr_prim_name(ArrPrim prim);
ARR_API size_t arr_prim_bytes(ArrPrim prim);
ARR_API bool arr_shape_count(ArrLeafType type, const int64_t *shape, int64_t *count);

// begin prelude
#include <stdlib.h>
#include <string.h>

#define ARR_LIBRARY static __attribute__((unused))

typedef struct {
    const char *name;
    bool is_scalar; // The API passes it as itself.
    int rank;       // So many leading dimensions are common to all leaves.
    int leaf_count;
    const ArrLeafType *leaves;
} ArrHandleType;

typedef struct {
    const ArrHandleType *type;
    ArrLeaf leaves[]; // Their shapes follow them.
} ArrHandle;

// An argument of the API: the address of a scalar, or an ArrHandle.
typedef struct {
    const ArrHandleType *type;
    const void *at;
} ArrPart;

// The product of the dimensions, or -1 if one is negative or the array could not exist.
ARR_LIBRARY int64_t arr_element_count(const int64_t *shape, int rank) {
    int64_t count;
    return arr_shape_count((ArrLeafType){ARR_U8, rank}, shape, &count) ? count : -1;
}

ARR_LIBRARY ArrStatus arr_misuse(ArrContext *ctx, const char *problem, const ArrHandleType *type) {
    arr_error(ctx, ARR_PROGRAM_ERROR, "%s, for a value of type %s", problem, type->name);
    return ARR_PROGRAM_ERROR;
}

ARR_LIBRARY ArrStatus arr_handle_check(ArrContext *ctx, const ArrHandleType *type,
                                       const ArrHandle *value) {
    if (!value) return arr_misuse(ctx, "NULL was given", type);
    return value->type == type ? ARR_OK
                               : arr_misuse(ctx, "a value of another type was given", type);
}

ARR_LIBRARY ArrStatus arr_handle_new(ArrContext *ctx, const ArrHandleType *type, ArrHandle **made) {
    size_t dimensions = 0, leaf_bytes = (size_t)type->leaf_count * sizeof(ArrLeaf);
    for (int i = 0; i < type->leaf_count; i++) dimensions += (size_t)type->leaves[i].rank;
    ArrHandle *value = *made =
        calloc(1, sizeof(ArrHandle) + leaf_bytes + dimensions * sizeof(int64_t));
    if (!value) {
        arr_error(ctx, ARR_OUT_OF_MEMORY, "out of host memory");
        return ARR_OUT_OF_MEMORY;
    }
    value->type = type;
    int64_t *shape = (int64_t *)(value->leaves + type->leaf_count);
    for (int i = 0; i < type->leaf_count; shape += type->leaves[i++].rank)
        value->leaves[i].shape = shape;
    return ARR_OK;
}

ARR_LIBRARY ArrStatus arr_handle_free(ArrContext *ctx, ArrHandle *value) {
    for (int i = 0; value && i < value->type->leaf_count; i++)
        arr_release(ctx, &value->leaves[i].block);
    free(value);
    return ARR_OK;
}

// Gives a finished value to the caller, as a scalar or a pointer, or frees it after a failure.
ARR_LIBRARY ArrStatus arr_handle_hand_over(ArrContext *ctx, ArrStatus status, ArrHandle *value,
                                           void *out) {
    if (status == ARR_OK && !value->type->is_scalar) {
        memcpy(out, &value, sizeof value);
        return ARR_OK;
    }
    if (status == ARR_OK)
        memcpy(out, &value->leaves[0].scalar, arr_prim_bytes(value->type->leaves[0].prim));
    arr_handle_free(ctx, value);
    return status;
}

ARR_LIBRARY void arr_leaf_share(ArrContext *ctx, ArrLeaf *to, const ArrLeaf *from, int rank) {
    to->scalar = from->scalar;
    arr_assign(ctx, &to->block, from->block);
    for (int i = 0; i < rank; i++) to->shape[i] = from->shape[i];
}

ARR_LIBRARY ArrStatus arr_leaf_allocate(ArrContext *ctx, ArrLeaf *leaf, ArrPrim prim,
                                        int64_t count) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    return arr_leave(
        ctx, arr_alloc(ctx, &leaf->block, ARR_DEVICE, count, (int64_t)arr_prim_bytes(prim)));
}

// Gives every array leaf that has no block one for its shape.
ARR_LIBRARY ArrStatus arr_handle_allocate(ArrContext *ctx, ArrHandle *value) {
    ArrStatus status = ARR_OK;
    for (int i = 0; status == ARR_OK && i < value->type->leaf_count; i++) {
        ArrLeafType type = value->type->leaves[i];
        ArrLeaf *leaf = &value->leaves[i];
        int64_t count = arr_element_count(leaf->shape, type.rank);
        if (count < 0) return arr_misuse(ctx, "the shape is negative or too large", value->type);
        if (type.rank && !leaf->block) status = arr_leaf_allocate(ctx, leaf, type.prim, count);
    }
    return status;
}

// Fills the leaves from `first` on with those of the parts.
ARR_LIBRARY ArrStatus arr_handle_gather(ArrContext *ctx, ArrHandle *value, int first,
                                        const ArrPart *parts, int count) {
    for (const ArrPart *part = parts; count-- > 0; first += part++->type->leaf_count) {
        const ArrHandleType *type = part->type;
        if (type->is_scalar) {
            memcpy(&value->leaves[first].scalar, part->at, arr_prim_bytes(type->leaves[0].prim));
            continue;
        }
        const ArrHandle *from = part->at;
        if (arr_handle_check(ctx, type, from) != ARR_OK) return ARR_PROGRAM_ERROR;
        for (int i = 0; i < type->leaf_count; i++)
            arr_leaf_share(ctx, &value->leaves[first + i], &from->leaves[i], type->leaves[i].rank);
    }
    return ARR_OK;
}

// Builds a record, or with a tag of 0 or more a sum whose payload starts at leaf `first`.
ARR_LIBRARY ArrStatus arr_handle_construct(ArrContext *ctx, const ArrHandleType *type, void *out,
                                           int tag, int first, const ArrPart *parts, int count) {
    ArrHandle *value;
    ArrStatus status = arr_handle_new(ctx, type, &value);
    if (status == ARR_OK) status = arr_handle_gather(ctx, value, first, parts, count);
    if (status == ARR_OK && tag >= 0) value->leaves[0].scalar.u64 = (uint64_t)tag;
    for (int i = 1; status == ARR_OK && i < type->leaf_count; i++)
        if (memcmp(value->leaves[0].shape, value->leaves[i].shape,
                   (size_t)type->rank * sizeof(int64_t)) != 0)
            status = arr_misuse(ctx, "the fields' arrays differ in shape", type);
    if (status == ARR_OK) status = arr_handle_allocate(ctx, value);
    return arr_handle_hand_over(ctx, status, value, out);
}

ARR_LIBRARY ArrStatus arr_handle_project(ArrContext *ctx, const ArrHandleType *type, void *out,
                                         const ArrHandleType *whole_type, const ArrHandle *whole,
                                         int first) {
    ArrHandle *value = NULL;
    ArrStatus status = arr_handle_check(ctx, whole_type, whole);
    if (status == ARR_OK) status = arr_handle_new(ctx, type, &value);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        arr_leaf_share(ctx, &value->leaves[i], &whole->leaves[first + i], type->leaves[i].rank);
    return arr_handle_hand_over(ctx, status, value, out);
}

ARR_LIBRARY int arr_handle_tag(const ArrHandle *sum) {
    uint64_t tag = 0;
    memcpy(&tag, &sum->leaves[0].scalar, arr_prim_bytes(sum->type->leaves[0].prim));
    return (int)tag;
}

ARR_LIBRARY ArrStatus arr_handle_expect_tag(ArrContext *ctx, const ArrHandleType *type,
                                            const ArrHandle *sum, int tag) {
    if (arr_handle_check(ctx, type, sum) != ARR_OK) return ARR_PROGRAM_ERROR;
    return arr_handle_tag(sum) == tag ? ARR_OK
                                      : arr_misuse(ctx, "the value is another variant", type);
}

// A result may share memory with a constant, which no caller can know. The two references that a
// consumed block may have are those of `params` and of the caller's value.
ARR_LIBRARY ArrStatus arr_entry_unshare(ArrContext *ctx, const ArrEntry *entry, ArrLeaf *params) {
    ArrStatus status = ARR_OK;
    for (int i = 0; i < entry->param_count; params += entry->params[i++].leaf_count) {
        const ArrPort *port = &entry->params[i];
        for (int k = 0; status == ARR_OK && port->unique && k < port->leaf_count; k++)
            status = arr_unshare(ctx, &params[k].block, 2);
    }
    return status;
}

// `params_type` has the leaves of all the parameters.
ARR_LIBRARY ArrStatus arr_entry_invoke(ArrContext *ctx, const ArrEntry *entry,
                                       const ArrHandleType *type, void *out,
                                       const ArrHandleType *params_type, const ArrPart *parts) {
    ArrHandle *params, *result = NULL;
    ArrStatus status = arr_handle_new(ctx, params_type, &params);
    if (status == ARR_OK) status = arr_handle_gather(ctx, params, 0, parts, entry->param_count);
    if (status == ARR_OK) status = arr_entry_unshare(ctx, entry, params->leaves);
    if (status == ARR_OK) status = arr_handle_new(ctx, type, &result);
    if (status == ARR_OK) status = arr_call(ctx, entry, result->leaves, params->leaves);
    arr_handle_free(ctx, params);
    return arr_handle_hand_over(ctx, status, result, out);
}

// Copies between the host and a leaf's elements, from element `first` on.
ARR_LIBRARY ArrStatus arr_leaf_transfer(ArrContext *ctx, const ArrLeaf *leaf, ArrPrim prim,
                                        int64_t first, int64_t count, const void *from, void *to) {
    int64_t size = (int64_t)arr_prim_bytes(prim);
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    return arr_leave(ctx, from ? arr_write(ctx, leaf->block, first * size, from, count * size)
                               : arr_read(ctx, to, leaf->block, first * size, count * size));
}

ARR_LIBRARY void *arr_array_new(ArrContext *ctx, const ArrHandleType *type, const void *data,
                                const int64_t *shape) {
    ArrHandle *value, *made = NULL;
    int64_t count = arr_element_count(shape, type->rank);
    ArrStatus status = arr_handle_new(ctx, type, &value);
    if (status == ARR_OK && count > 0 && !data)
        status = arr_misuse(ctx, "NULL was given as the elements", type);
    if (status == ARR_OK) memcpy(value->leaves[0].shape, shape, (size_t)type->rank * sizeof *shape);
    if (status == ARR_OK) status = arr_handle_allocate(ctx, value);
    if (status == ARR_OK && count > 0)
        status = arr_leaf_transfer(ctx, value->leaves, type->leaves[0].prim, 0, count, data, NULL);
    arr_handle_hand_over(ctx, status, value, &made);
    return made;
}

ARR_LIBRARY ArrStatus arr_array_values(ArrContext *ctx, const ArrHandleType *type,
                                       const ArrHandle *array, void *data) {
    if (arr_handle_check(ctx, type, array) != ARR_OK) return ARR_PROGRAM_ERROR;
    int64_t count = arr_element_count(array->leaves[0].shape, type->rank);
    return arr_leaf_transfer(ctx, array->leaves, type->leaves[0].prim, 0, count, NULL, data);
}

// The element's place in row-major order.
ARR_LIBRARY ArrStatus arr_array_locate(ArrContext *ctx, const ArrHandleType *type,
                                       const ArrHandle *array, const int64_t *indices,
                                       int64_t *place) {
    if (arr_handle_check(ctx, type, array) != ARR_OK) return ARR_PROGRAM_ERROR;
    const int64_t *shape = array->leaves[0].shape;
    for (int i = 0; i < type->rank; i++)
        if (indices[i] < 0 || indices[i] >= shape[i])
            return arr_misuse(ctx, "the index is out of bounds", type);
    *place = 0;
    for (int i = 0; i < type->rank; i++) *place = *place * shape[i] + indices[i];
    return ARR_OK;
}

// Copies an element into the array at `place`, or out of it.
ARR_LIBRARY ArrStatus arr_array_exchange(ArrContext *ctx, const ArrHandle *array, int64_t place,
                                         ArrHandle *element, bool inward) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    for (int i = 0; status == ARR_OK && i < element->type->leaf_count; i++) {
        ArrLeafType type = element->type->leaves[i];
        const ArrLeaf *whole = &array->leaves[i];
        ArrLeaf *part = &element->leaves[i];
        int64_t bytes =
            arr_element_count(part->shape, type.rank) * (int64_t)arr_prim_bytes(type.prim);
        if (memcmp(whole->shape + array->type->rank, part->shape,
                   (size_t)type.rank * sizeof(int64_t)) != 0)
            status = arr_misuse(ctx, "an element has another shape", array->type);
        else if (type.rank == 0)
            status = arr_leaf_transfer(ctx, whole, type.prim, place, 1,
                                       inward ? &part->scalar : NULL, &part->scalar);
        else if (inward)
            status = arr_copy(ctx, whole->block, place * bytes, part->block, 0, bytes);
        else
            status = arr_copy(ctx, part->block, 0, whole->block, place * bytes, bytes);
    }
    return arr_leave(ctx, status);
}

ARR_LIBRARY ArrStatus arr_array_index(ArrContext *ctx, const ArrHandleType *element_type, void *out,
                                      const ArrHandleType *type, const ArrHandle *array,
                                      const int64_t *indices) {
    ArrHandle *element = NULL;
    int64_t place = 0;
    ArrStatus status = arr_array_locate(ctx, type, array, indices, &place);
    if (status == ARR_OK) status = arr_handle_new(ctx, element_type, &element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        memcpy(element->leaves[i].shape, array->leaves[i].shape + type->rank,
               (size_t)element_type->leaves[i].rank * sizeof(int64_t));
    if (status == ARR_OK) status = arr_handle_allocate(ctx, element);
    if (status == ARR_OK) status = arr_array_exchange(ctx, array, place, element, false);
    return arr_handle_hand_over(ctx, status, element, out);
}

ARR_LIBRARY ArrStatus arr_array_set(ArrContext *ctx, const ArrHandleType *type, ArrHandle *array,
                                    const ArrHandleType *element_type, ArrHandle *element,
                                    const int64_t *indices) {
    int64_t place = 0;
    ArrStatus status = arr_array_locate(ctx, type, array, indices, &place);
    if (status == ARR_OK) status = arr_handle_check(ctx, element_type, element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        status = arr_unshare(ctx, &array->leaves[i].block, 1);
    return status == ARR_OK ? arr_array_exchange(ctx, array, place, element, true) : status;
}

// `elements` is the caller's array of pointers to structs, which are read as bytes.
ARR_LIBRARY ArrStatus arr_array_assemble(ArrContext *ctx, const ArrHandleType *type, void *out,
                                         const ArrHandleType *element_type, const void *elements,
                                         const int64_t *shape) {
    ArrHandle *array, *element = NULL;
    int64_t count = arr_element_count(shape, type->rank);
    ArrStatus status = arr_handle_new(ctx, type, &array);
    if (count > 0 && elements) memcpy(&element, elements, sizeof element);
    if (status == ARR_OK && count > 0) status = arr_handle_check(ctx, element_type, element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        memcpy(array->leaves[i].shape, shape, (size_t)type->rank * sizeof *shape);
        for (int axis = 0; element && axis < element_type->leaves[i].rank; axis++)
            array->leaves[i].shape[type->rank + axis] = element->leaves[i].shape[axis];
    }
    if (status == ARR_OK) status = arr_handle_allocate(ctx, array);
    for (int64_t place = 0; status == ARR_OK && place < count; place++) {
        memcpy(&element, (const char *)elements + (size_t)place * sizeof element, sizeof element);
        status = arr_handle_check(ctx, element_type, element);
        if (status == ARR_OK) status = arr_array_exchange(ctx, array, place, element, true);
    }
    return arr_handle_hand_over(ctx, status, array, out);
}

// A stored value is this mark, then each leaf in the binary data format (see docs/library.md).
#define ARR_STORED_MARK "arr\1"
enum { ARR_STORED_MARK_BYTES = 4, ARR_LEAF_HEADER_BYTES = 7 };

ARR_LIBRARY void arr_leaf_header(ArrLeafType type, char *header) {
    header[0] = 'b';
    header[1] = 2;
    header[2] = (char)type.rank;
    const char *name = arr_prim_name(type.prim);
    for (size_t i = 0, blanks = 4 - strlen(name); i < 4; i++)
        header[3 + i] = i < blanks ? ' ' : name[i - blanks];
}

ARR_LIBRARY size_t arr_stored_leaf_bytes(ArrLeafType type, const ArrLeaf *leaf) {
    int64_t elements =
        arr_element_count(leaf->shape, type.rank) * (int64_t)arr_prim_bytes(type.prim);
    return ARR_LEAF_HEADER_BYTES + (size_t)type.rank * sizeof(int64_t) + (size_t)elements;
}

ARR_LIBRARY ArrStatus arr_leaf_store(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf,
                                     char *to) {
    size_t shape_bytes = (size_t)type.rank * sizeof(int64_t);
    arr_leaf_header(type, to);
    to += ARR_LEAF_HEADER_BYTES;
    if (type.rank == 0) {
        memcpy(to, &leaf->scalar, arr_prim_bytes(type.prim));
        return ARR_OK;
    }
    memcpy(to, leaf->shape, shape_bytes);
    return arr_leaf_transfer(ctx, leaf, type.prim, 0, arr_element_count(leaf->shape, type.rank),
                             NULL, to + shape_bytes);
}

ARR_LIBRARY ArrStatus arr_handle_store(ArrContext *ctx, const ArrHandleType *type,
                                       const ArrHandle *value, void **buffer, size_t *length) {
    if (arr_handle_check(ctx, type, value) != ARR_OK) return ARR_PROGRAM_ERROR;
    *length = ARR_STORED_MARK_BYTES;
    for (int i = 0; i < type->leaf_count; i++)
        *length += arr_stored_leaf_bytes(type->leaves[i], &value->leaves[i]);
    if (!buffer) return ARR_OK;
    char *start = *buffer ? *buffer : malloc(*length);
    if (!start) return arr_error(ctx, ARR_OUT_OF_MEMORY, "out of host memory");
    memcpy(start, ARR_STORED_MARK, ARR_STORED_MARK_BYTES);
    char *to = start + ARR_STORED_MARK_BYTES;
    ArrStatus status = ARR_OK;
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        status = arr_leaf_store(ctx, type->leaves[i], &value->leaves[i], to);
        to += arr_stored_leaf_bytes(type->leaves[i], &value->leaves[i]);
    }
    if (status == ARR_OK) *buffer = start;
    if (start != *buffer) free(start);
    return status;
}

ARR_LIBRARY ArrStatus arr_leaf_restore(ArrContext *ctx, ArrHandle *value, int index,
                                       const char *from) {
    ArrLeafType type = value->type->leaves[index];
    ArrLeaf *leaf = &value->leaves[index];
    char header[ARR_LEAF_HEADER_BYTES];
    arr_leaf_header(type, header);
    if (strncmp(from, header, 2) != 0 || memcmp(from, header, ARR_LEAF_HEADER_BYTES) != 0)
        return arr_misuse(ctx, "the stored bytes are of another type", value->type);
    from += ARR_LEAF_HEADER_BYTES;
    if (type.rank == 0) {
        memcpy(&leaf->scalar, from, arr_prim_bytes(type.prim));
        return ARR_OK;
    }
    memcpy(leaf->shape, from, (size_t)type.rank * sizeof(int64_t));
    int64_t count = arr_element_count(leaf->shape, type.rank);
    ArrStatus status = arr_leaf_allocate(ctx, leaf, type.prim, count);
    if (status != ARR_OK) return status;
    return arr_leaf_transfer(ctx, leaf, type.prim, 0, count,
                             from + (size_t)type.rank * sizeof(int64_t), NULL);
}

ARR_LIBRARY void *arr_handle_restore(ArrContext *ctx, const ArrHandleType *type, const char *from) {
    if (!from || strncmp(from, ARR_STORED_MARK, ARR_STORED_MARK_BYTES) != 0) {
        arr_misuse(ctx, "these bytes are not a stored value", type);
        return NULL;
    }
    from += ARR_STORED_MARK_BYTES;
    ArrHandle *value, *made = NULL;
    ArrStatus status = arr_handle_new(ctx, type, &value);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        status = arr_leaf_restore(ctx, value, i, from);
        if (status == ARR_OK) from += arr_stored_leaf_bytes(type->leaves[i], &value->leaves[i]);
    }
    arr_handle_hand_over(ctx, status, value, &made);
    return made;
}
// end prelude

#endif

// library.h: what the functions of a generated library's API have in common. Every array and opaque
// value is an ArrValue, whatever struct the API calls it, so the generated functions only cast and
// pass a description of the type.
#ifndef ARRC_RTS_LIBRARY_H
#define ARRC_RTS_LIBRARY_H

#include "rts_include/runtime.h"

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
} ArrValueType;

typedef struct {
    const ArrValueType *type;
    ArrLeaf leaves[]; // Their shapes follow them.
} ArrValue;

// An argument of the API: the address of a scalar, or an ArrValue.
typedef struct {
    const ArrValueType *type;
    const void *at;
} ArrPart;

ARR_LIBRARY int64_t arr_element_bytes(ArrPrim prim) {
    static const char bytes[] = {1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 1};
    return bytes[prim];
}

// The product of the dimensions, or -1 if one is negative or the array could not exist.
ARR_LIBRARY int64_t arr_element_count(const int64_t *shape, int rank) {
    int64_t count = 1;
    bool empty = false, overflows = false;
    for (int i = 0; i < rank; i++) {
        if (shape[i] < 0) return -1;
        empty |= shape[i] == 0;
        overflows |= __builtin_mul_overflow(count, shape[i], &count);
    }
    return empty ? 0 : overflows ? -1 : count;
}

ARR_LIBRARY ArrStatus arr_misuse(ArrContext *ctx, const char *problem, const ArrValueType *type) {
    arr_error(ctx, ARR_PROGRAM_ERROR, "%s, for a value of type %s", problem, type->name);
    return ARR_PROGRAM_ERROR;
}

ARR_LIBRARY ArrStatus arr_value_check(ArrContext *ctx, const ArrValueType *type,
                                      const ArrValue *value) {
    if (!value) return arr_misuse(ctx, "NULL was given", type);
    return value->type == type ? ARR_OK
                               : arr_misuse(ctx, "a value of another type was given", type);
}

ARR_LIBRARY ArrStatus arr_value_new(ArrContext *ctx, const ArrValueType *type, ArrValue **made) {
    size_t dimensions = 0, leaf_bytes = (size_t)type->leaf_count * sizeof(ArrLeaf);
    for (int i = 0; i < type->leaf_count; i++) dimensions += (size_t)type->leaves[i].rank;
    ArrValue *value = *made =
        calloc(1, sizeof(ArrValue) + leaf_bytes + dimensions * sizeof(int64_t));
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

ARR_LIBRARY ArrStatus arr_value_free(ArrContext *ctx, ArrValue *value) {
    for (int i = 0; value && i < value->type->leaf_count; i++)
        arr_release(ctx, &value->leaves[i].block);
    free(value);
    return ARR_OK;
}

// Gives a finished value to the caller, as a scalar or a pointer, or frees it after a failure.
ARR_LIBRARY ArrStatus arr_value_hand_over(ArrContext *ctx, ArrStatus status, ArrValue *value,
                                          void *out) {
    if (status == ARR_OK && !value->type->is_scalar) {
        memcpy(out, &value, sizeof value);
        return ARR_OK;
    }
    if (status == ARR_OK)
        memcpy(out, &value->leaves[0].scalar,
               (size_t)arr_element_bytes(value->type->leaves[0].prim));
    arr_value_free(ctx, value);
    return status;
}

ARR_LIBRARY void arr_leaf_share(ArrContext *ctx, ArrLeaf *to, const ArrLeaf *from, int rank) {
    to->scalar = from->scalar;
    arr_assign(ctx, &to->block, from->block);
    for (int i = 0; i < rank; i++) to->shape[i] = from->shape[i];
}

// Gives every array leaf that has no block one for its shape.
ARR_LIBRARY ArrStatus arr_value_allocate(ArrContext *ctx, ArrValue *value) {
    ArrStatus status = ARR_OK;
    for (int i = 0; status == ARR_OK && i < value->type->leaf_count; i++) {
        ArrLeafType type = value->type->leaves[i];
        ArrLeaf *leaf = &value->leaves[i];
        int64_t count = arr_element_count(leaf->shape, type.rank);
        if (count < 0) return arr_misuse(ctx, "the shape is negative or too large", value->type);
        if (type.rank && !leaf->block)
            status = arr_alloc(ctx, &leaf->block, ARR_DEVICE, count, arr_element_bytes(type.prim));
    }
    return status;
}

// Fills the leaves from `first` on with those of the parts.
ARR_LIBRARY ArrStatus arr_value_gather(ArrContext *ctx, ArrValue *value, int first,
                                       const ArrPart *parts, int count) {
    for (const ArrPart *part = parts; count-- > 0; first += part++->type->leaf_count) {
        const ArrValueType *type = part->type;
        if (type->is_scalar) {
            memcpy(&value->leaves[first].scalar, part->at,
                   (size_t)arr_element_bytes(type->leaves[0].prim));
            continue;
        }
        const ArrValue *from = part->at;
        if (arr_value_check(ctx, type, from) != ARR_OK) return ARR_PROGRAM_ERROR;
        for (int i = 0; i < type->leaf_count; i++)
            arr_leaf_share(ctx, &value->leaves[first + i], &from->leaves[i], type->leaves[i].rank);
    }
    return ARR_OK;
}

// Builds a record, or with a tag of 0 or more a sum whose payload starts at leaf `first`.
ARR_LIBRARY ArrStatus arr_value_construct(ArrContext *ctx, const ArrValueType *type, void *out,
                                          int tag, int first, const ArrPart *parts, int count) {
    ArrValue *value;
    ArrStatus status = arr_value_new(ctx, type, &value);
    if (status == ARR_OK) status = arr_value_gather(ctx, value, first, parts, count);
    if (status == ARR_OK && tag >= 0) value->leaves[0].scalar.u64 = (uint64_t)tag;
    for (int i = 1; status == ARR_OK && i < type->leaf_count; i++)
        if (memcmp(value->leaves[0].shape, value->leaves[i].shape,
                   (size_t)type->rank * sizeof(int64_t)) != 0)
            status = arr_misuse(ctx, "the fields' arrays differ in shape", type);
    if (status == ARR_OK) status = arr_value_allocate(ctx, value);
    return arr_value_hand_over(ctx, status, value, out);
}

ARR_LIBRARY ArrStatus arr_value_project(ArrContext *ctx, const ArrValueType *type, void *out,
                                        const ArrValueType *whole_type, const ArrValue *whole,
                                        int first) {
    ArrValue *value = NULL;
    ArrStatus status = arr_value_check(ctx, whole_type, whole);
    if (status == ARR_OK) status = arr_value_new(ctx, type, &value);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        arr_leaf_share(ctx, &value->leaves[i], &whole->leaves[first + i], type->leaves[i].rank);
    return arr_value_hand_over(ctx, status, value, out);
}

ARR_LIBRARY int arr_value_tag(const ArrValue *sum) {
    uint64_t tag = 0;
    memcpy(&tag, &sum->leaves[0].scalar, (size_t)arr_element_bytes(sum->type->leaves[0].prim));
    return (int)tag;
}

ARR_LIBRARY ArrStatus arr_value_expect_tag(ArrContext *ctx, const ArrValueType *type,
                                           const ArrValue *sum, int tag) {
    if (arr_value_check(ctx, type, sum) != ARR_OK) return ARR_PROGRAM_ERROR;
    return arr_value_tag(sum) == tag ? ARR_OK
                                     : arr_misuse(ctx, "the value is another variant", type);
}

// `params_type` has the leaves of all the parameters.
ARR_LIBRARY ArrStatus arr_entry_invoke(ArrContext *ctx, const ArrEntry *entry,
                                       const ArrValueType *type, void *out,
                                       const ArrValueType *params_type, const ArrPart *parts) {
    ArrValue *params, *result = NULL;
    ArrStatus status = arr_value_new(ctx, params_type, &params);
    if (status == ARR_OK) status = arr_value_gather(ctx, params, 0, parts, entry->param_count);
    if (status == ARR_OK) status = arr_value_new(ctx, type, &result);
    if (status == ARR_OK) status = arr_call(ctx, entry, result->leaves, params->leaves);
    arr_value_free(ctx, params);
    return arr_value_hand_over(ctx, status, result, out);
}

// Copies between the host and a leaf's elements, from element `first` on.
ARR_LIBRARY ArrStatus arr_leaf_transfer(ArrContext *ctx, const ArrLeaf *leaf, ArrPrim prim,
                                        int64_t first, int64_t count, const void *from, void *to) {
    int64_t size = arr_element_bytes(prim);
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    return arr_leave(ctx, from ? arr_write(ctx, leaf->block, first * size, from, count * size)
                               : arr_read(ctx, to, leaf->block, first * size, count * size));
}

ARR_LIBRARY void *arr_array_new(ArrContext *ctx, const ArrValueType *type, const void *data,
                                const int64_t *shape) {
    ArrValue *value, *made = NULL;
    int64_t count = arr_element_count(shape, type->rank);
    ArrStatus status = arr_value_new(ctx, type, &value);
    if (status == ARR_OK && count > 0 && !data)
        status = arr_misuse(ctx, "NULL was given as the elements", type);
    if (status == ARR_OK) memcpy(value->leaves[0].shape, shape, (size_t)type->rank * sizeof *shape);
    if (status == ARR_OK) status = arr_value_allocate(ctx, value);
    if (status == ARR_OK && count > 0)
        status = arr_leaf_transfer(ctx, value->leaves, type->leaves[0].prim, 0, count, data, NULL);
    arr_value_hand_over(ctx, status, value, &made);
    return made;
}

ARR_LIBRARY ArrStatus arr_array_values(ArrContext *ctx, const ArrValueType *type,
                                       const ArrValue *array, void *data) {
    if (arr_value_check(ctx, type, array) != ARR_OK) return ARR_PROGRAM_ERROR;
    int64_t count = arr_element_count(array->leaves[0].shape, type->rank);
    return arr_leaf_transfer(ctx, array->leaves, type->leaves[0].prim, 0, count, NULL, data);
}

// The element's place in row-major order.
ARR_LIBRARY ArrStatus arr_array_locate(ArrContext *ctx, const ArrValueType *type,
                                       const ArrValue *array, const int64_t *indices,
                                       int64_t *place) {
    if (arr_value_check(ctx, type, array) != ARR_OK) return ARR_PROGRAM_ERROR;
    const int64_t *shape = array->leaves[0].shape;
    for (int i = 0; i < type->rank; i++)
        if (indices[i] < 0 || indices[i] >= shape[i])
            return arr_misuse(ctx, "the index is out of bounds", type);
    *place = 0;
    for (int i = 0; i < type->rank; i++) *place = *place * shape[i] + indices[i];
    return ARR_OK;
}

// Copies an element into the array at `place`, or out of it.
ARR_LIBRARY ArrStatus arr_array_exchange(ArrContext *ctx, const ArrValue *array, int64_t place,
                                         ArrValue *element, bool inward) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    for (int i = 0; status == ARR_OK && i < element->type->leaf_count; i++) {
        ArrLeafType type = element->type->leaves[i];
        const ArrLeaf *whole = &array->leaves[i];
        ArrLeaf *part = &element->leaves[i];
        int64_t bytes = arr_element_count(part->shape, type.rank) * arr_element_bytes(type.prim);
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

ARR_LIBRARY ArrStatus arr_array_index(ArrContext *ctx, const ArrValueType *element_type, void *out,
                                      const ArrValueType *type, const ArrValue *array,
                                      const int64_t *indices) {
    ArrValue *element = NULL;
    int64_t place = 0;
    ArrStatus status = arr_array_locate(ctx, type, array, indices, &place);
    if (status == ARR_OK) status = arr_value_new(ctx, element_type, &element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        memcpy(element->leaves[i].shape, array->leaves[i].shape + type->rank,
               (size_t)element_type->leaves[i].rank * sizeof(int64_t));
    if (status == ARR_OK) status = arr_value_allocate(ctx, element);
    if (status == ARR_OK) status = arr_array_exchange(ctx, array, place, element, false);
    return arr_value_hand_over(ctx, status, element, out);
}

ARR_LIBRARY ArrStatus arr_array_set(ArrContext *ctx, const ArrValueType *type,
                                    const ArrValue *array, const ArrValueType *element_type,
                                    ArrValue *element, const int64_t *indices) {
    int64_t place = 0;
    ArrStatus status = arr_array_locate(ctx, type, array, indices, &place);
    if (status == ARR_OK) status = arr_value_check(ctx, element_type, element);
    return status == ARR_OK ? arr_array_exchange(ctx, array, place, element, true) : status;
}

// `elements` is the caller's array of pointers to structs, which are read as bytes.
ARR_LIBRARY ArrStatus arr_array_assemble(ArrContext *ctx, const ArrValueType *type, void *out,
                                         const ArrValueType *element_type, const void *elements,
                                         const int64_t *shape) {
    ArrValue *array, *element = NULL;
    int64_t count = arr_element_count(shape, type->rank);
    ArrStatus status = arr_value_new(ctx, type, &array);
    if (count > 0 && elements) memcpy(&element, elements, sizeof element);
    if (status == ARR_OK && count > 0) status = arr_value_check(ctx, element_type, element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        memcpy(array->leaves[i].shape, shape, (size_t)type->rank * sizeof *shape);
        for (int axis = 0; element && axis < element_type->leaves[i].rank; axis++)
            array->leaves[i].shape[type->rank + axis] = element->leaves[i].shape[axis];
    }
    if (status == ARR_OK) status = arr_value_allocate(ctx, array);
    for (int64_t place = 0; status == ARR_OK && place < count; place++) {
        memcpy(&element, (const char *)elements + (size_t)place * sizeof element, sizeof element);
        status = arr_value_check(ctx, element_type, element);
        if (status == ARR_OK) status = arr_array_exchange(ctx, array, place, element, true);
    }
    return arr_value_hand_over(ctx, status, array, out);
}

// A stored value is this mark, then each leaf in the binary data format (see docs/library.md).
#define ARR_STORED_MARK "arr\1"
enum { ARR_STORED_MARK_BYTES = 4, ARR_LEAF_HEADER_BYTES = 7 };

ARR_LIBRARY void arr_leaf_header(ArrLeafType type, char *header) {
    static const char names[] = "  i8 i16 i32 i64  u8 u16 u32 u64 f16 f32 f64bool";
    header[0] = 'b';
    header[1] = 2;
    header[2] = (char)type.rank;
    memcpy(header + 3, names + (size_t)4 * type.prim, 4);
}

ARR_LIBRARY size_t arr_stored_leaf_bytes(ArrLeafType type, const ArrLeaf *leaf) {
    int64_t elements = arr_element_count(leaf->shape, type.rank) * arr_element_bytes(type.prim);
    return ARR_LEAF_HEADER_BYTES + (size_t)type.rank * sizeof(int64_t) + (size_t)elements;
}

ARR_LIBRARY ArrStatus arr_leaf_store(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf,
                                     char *to) {
    size_t shape_bytes = (size_t)type.rank * sizeof(int64_t);
    arr_leaf_header(type, to);
    to += ARR_LEAF_HEADER_BYTES;
    if (type.rank == 0) {
        memcpy(to, &leaf->scalar, (size_t)arr_element_bytes(type.prim));
        return ARR_OK;
    }
    memcpy(to, leaf->shape, shape_bytes);
    return arr_leaf_transfer(ctx, leaf, type.prim, 0, arr_element_count(leaf->shape, type.rank),
                             NULL, to + shape_bytes);
}

ARR_LIBRARY ArrStatus arr_value_store(ArrContext *ctx, const ArrValueType *type,
                                      const ArrValue *value, void **buffer, size_t *length) {
    if (arr_value_check(ctx, type, value) != ARR_OK) return ARR_PROGRAM_ERROR;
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

ARR_LIBRARY ArrStatus arr_leaf_restore(ArrContext *ctx, ArrValue *value, int index,
                                       const char *from) {
    ArrLeafType type = value->type->leaves[index];
    ArrLeaf *leaf = &value->leaves[index];
    char header[ARR_LEAF_HEADER_BYTES];
    arr_leaf_header(type, header);
    if (strncmp(from, header, 2) != 0 || memcmp(from, header, sizeof header) != 0)
        return arr_misuse(ctx, "the stored bytes are of another type", value->type);
    from += sizeof header;
    if (type.rank == 0) {
        memcpy(&leaf->scalar, from, (size_t)arr_element_bytes(type.prim));
        return ARR_OK;
    }
    memcpy(leaf->shape, from, (size_t)type.rank * sizeof(int64_t));
    int64_t count = arr_element_count(leaf->shape, type.rank);
    ArrStatus status =
        arr_alloc(ctx, &leaf->block, ARR_DEVICE, count, arr_element_bytes(type.prim));
    if (status != ARR_OK) return status;
    return arr_leaf_transfer(ctx, leaf, type.prim, 0, count,
                             from + (size_t)type.rank * sizeof(int64_t), NULL);
}

ARR_LIBRARY void *arr_value_restore(ArrContext *ctx, const ArrValueType *type, const char *from) {
    if (!from || strncmp(from, ARR_STORED_MARK, ARR_STORED_MARK_BYTES) != 0) {
        arr_misuse(ctx, "these bytes are not a stored value", type);
        return NULL;
    }
    from += ARR_STORED_MARK_BYTES;
    ArrValue *value, *made = NULL;
    ArrStatus status = arr_value_new(ctx, type, &value);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        status = arr_leaf_restore(ctx, value, i, from);
        if (status == ARR_OK) from += arr_stored_leaf_bytes(type->leaves[i], &value->leaves[i]);
    }
    arr_value_hand_over(ctx, status, value, &made);
    return made;
}

ARR_LIBRARY void arr_config_set_class(ArrConfig *config, const ArrProgram *program,
                                      ArrSizeClass size_class, int value) {
    for (int i = 0; i < program->size_count; i++)
        if (program->sizes[i].size_class == size_class)
            arr_config_set_size(config, program->sizes[i].name, value);
}
// end prelude

#endif

// handle_array.c: arrays, to and from the host, and their elements.
#include <string.h>

#include "runtime/handle.h"
#include "runtime/value.h"

int64_t arr_leaf_bytes(ArrLeafType type, const ArrLeaf *leaf) {
    int64_t count;
    if (!arr_shape_count(type, leaf->shape, &count)) return -1;
    return count * (int64_t)arr_prim_bytes(type.prim);
}

static ArrStatus array_new(ArrContext *ctx, const ArrType *type, const int64_t *shape,
                           ArrHandle **made) {
    int64_t count;
    if (!arr_shape_count((ArrLeafType){type->leaves->prim, type->rank}, shape, &count))
        return arr_misuse(ctx, "the shape is negative or too large", type);
    ArrStatus status = arr_handle_new(ctx, type, made);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        memcpy((*made)->leaves[i].shape, shape, (size_t)type->rank * sizeof *shape);
    return status;
}

ArrStatus arr_array_upload(ArrContext *ctx, const ArrType *type, const void *data,
                           const int64_t *shape, ArrHandle **made) {
    ArrStatus status = array_new(ctx, type, shape, made);
    if (status == ARR_OK) status = arr_handle_allocate(ctx, *made, false);
    if (status != ARR_OK) return status;
    ArrBlock *block = (*made)->leaves->block;
    if (!data && block->bytes > 0) return arr_misuse(ctx, "NULL was given as the elements", type);
    return arr_write(ctx, block, 0, data, block->bytes);
}

ArrStatus arr_array_wrap(ArrContext *ctx, const ArrType *type, uint64_t memory,
                         const int64_t *shape, ArrHandle **made) {
    ArrStatus status = array_new(ctx, type, shape, made);
    if (status != ARR_OK) return status;
    if (ctx->program->backend != ARR_BACKEND_OPENCL && memory % arr_prim_bytes(type->leaves->prim))
        return arr_misuse(ctx, "the address is not aligned for the elements", type);
    ArrLeaf *leaf = (*made)->leaves;
    return arr_wrap(ctx, &leaf->block, memory, arr_leaf_bytes(*type->leaves, leaf), NULL, NULL);
}

ArrStatus arr_array_download(ArrContext *ctx, const ArrHandle *array, void *data) {
    int64_t bytes = arr_leaf_bytes(*array->type->leaves, array->leaves);
    if (!data && bytes > 0) return arr_misuse(ctx, "NULL was given as the room", array->type);
    return arr_read(ctx, data, array->leaves->block, 0, bytes);
}

// The element's place in row-major order.
static ArrStatus array_locate(ArrContext *ctx, const ArrHandle *array, const int64_t *indices,
                              int64_t *place) {
    const int64_t *shape = array->leaves->shape;
    for (int i = 0; i < array->type->rank; i++)
        if (indices[i] < 0 || indices[i] >= shape[i])
            return arr_error(ctx, ARR_PROGRAM_ERROR, "index %lld is out of bounds for size %lld",
                             (long long)indices[i], (long long)shape[i]);
    *place = 0;
    for (int i = 0; i < array->type->rank; i++) *place = *place * shape[i] + indices[i];
    return ARR_OK;
}

static ArrStatus array_check_element(ArrContext *ctx, const ArrHandle *array,
                                     const ArrHandle *element) {
    const ArrType *type = array->type->element;
    ArrStatus status = arr_handle_check(ctx, type, element);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        if (memcmp(array->leaves[i].shape + array->type->rank, element->leaves[i].shape,
                   (size_t)type->leaves[i].rank * sizeof(int64_t)) != 0)
            status = arr_misuse(ctx, "an element has another shape", array->type);
    return status;
}

static ArrStatus array_put(ArrContext *ctx, ArrHandle *array, int64_t place,
                           const ArrHandle *element) {
    ArrStatus status = arr_handle_inherit_doubt(ctx, array, element);
    for (int i = 0; status == ARR_OK && i < element->type->leaf_count; i++) {
        const ArrLeaf *part = &element->leaves[i];
        ArrBlock *whole = array->leaves[i].block;
        int64_t bytes = arr_leaf_bytes(element->type->leaves[i], part);
        status = element->type->leaves[i].rank == 0
                     ? arr_write(ctx, whole, place * bytes, &part->scalar, bytes)
                     : arr_copy(ctx, whole, place * bytes, part->block, 0, bytes);
    }
    return status;
}

ArrStatus arr_array_index(ArrContext *ctx, const ArrHandle *array, const int64_t *indices,
                          ArrHandle **made) {
    const ArrType *type = array->type->element;
    int64_t place = 0;
    ArrStatus status = array_locate(ctx, array, indices, &place);
    if (status == ARR_OK) status = arr_handle_new(ctx, type, made);
    if (status == ARR_OK && (!ARR_KNOWS_OPAQUES || arr_type_is_scalar(type))) {
        int64_t bytes = (int64_t)arr_prim_bytes(type->leaves->prim);
        return arr_read(ctx, &(*made)->leaves->scalar, array->leaves->block, place * bytes, bytes);
    }
    if (!ARR_KNOWS_OPAQUES) return status;
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        memcpy((*made)->leaves[i].shape, array->leaves[i].shape + array->type->rank,
               (size_t)type->leaves[i].rank * sizeof(int64_t));
    if (status == ARR_OK) status = arr_handle_allocate(ctx, *made, false);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++) {
        ArrLeaf *part = &(*made)->leaves[i];
        const ArrBlock *whole = array->leaves[i].block;
        int64_t bytes = arr_leaf_bytes(type->leaves[i], part);
        status = type->leaves[i].rank == 0
                     ? arr_read(ctx, &part->scalar, whole, place * bytes, bytes)
                     : arr_copy(ctx, part->block, 0, whole, place * bytes, bytes);
    }
    return status == ARR_OK ? arr_handle_inherit_doubt(ctx, *made, array) : status;
}

ArrStatus arr_array_set(ArrContext *ctx, ArrHandle *array, const int64_t *indices,
                        const ArrHandle *element) {
    int64_t place = 0;
    ArrStatus status = array_locate(ctx, array, indices, &place);
    if (status == ARR_OK) status = array_check_element(ctx, array, element);
    if (status == ARR_OK) status = arr_handle_own(ctx, array);
    return status == ARR_OK ? array_put(ctx, array, place, element) : status;
}

static const ArrHandle *array_element_at(const void *elements, int64_t place) {
    const void *element;
    memcpy(&element, (const char *)elements + (size_t)place * sizeof element, sizeof element);
    return element;
}

// The rows take the shape of the first element; with none, they are empty.
static ArrStatus array_shape_rows(ArrContext *ctx, ArrHandle *array, const ArrHandle *first) {
    const ArrType *type = array->type;
    ArrStatus status = arr_handle_check(ctx, type->element, first);
    for (int i = 0; status == ARR_OK && i < type->leaf_count; i++)
        memcpy(array->leaves[i].shape + type->rank, first->leaves[i].shape,
               (size_t)type->element->leaves[i].rank * sizeof(int64_t));
    return status;
}

ArrStatus arr_array_assemble(ArrContext *ctx, const ArrType *type, const void *elements,
                             const int64_t *shape, ArrHandle **made) {
    int64_t count = 0;
    ArrStatus status = array_new(ctx, type, shape, made);
    if (status == ARR_OK) arr_shape_count((ArrLeafType){ARR_U8, type->rank}, shape, &count);
    if (count > 0 && !elements) return arr_misuse(ctx, "NULL was given as the elements", type);
    if (count > 0) status = array_shape_rows(ctx, *made, array_element_at(elements, 0));
    if (status == ARR_OK) status = arr_handle_allocate(ctx, *made, false);
    for (int64_t place = 0; status == ARR_OK && place < count; place++) {
        const ArrHandle *element = array_element_at(elements, place);
        status = array_check_element(ctx, *made, element);
        if (status == ARR_OK) status = array_put(ctx, *made, place, element);
    }
    return status;
}

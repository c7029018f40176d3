// handle_life.c: making, consuming and freeing handles.
#include <stdlib.h>

#include "runtime/handle.h"

// The leaves follow the handle, and all their shapes follow them.
ArrStatus arr_handle_new(ArrContext *ctx, const ArrType *type, ArrHandle **made) {
    int dimensions = arr_type_dimension_count(type);
    ArrHandle *value = *made = malloc(sizeof *value + (size_t)type->leaf_count * sizeof(ArrLeaf) +
                                      (size_t)dimensions * sizeof(int64_t));
    if (!value) {
        arr_complain_of_memory(&ctx->error);
        return ARR_OUT_OF_MEMORY;
    }
    *value = (ArrHandle){.type = type, .home = ctx->common, .leaves = (ArrLeaf *)(value + 1)};
    int64_t *shape = (int64_t *)(value->leaves + type->leaf_count);
    for (int i = 0; i < type->leaf_count; i++) {
        value->leaves[i] = (ArrLeaf){.shape = shape};
        for (int axis = 0; axis < type->leaves[i].rank; axis++) *shape++ = 0;
    }
    return ARR_OK;
}

void arr_handle_consume(ArrContext *ctx, ArrHandle *value) {
    value->is_consumed = true;
    for (int i = 0; i < value->type->leaf_count; i++) arr_release(ctx, &value->leaves[i].block);
}

void arr_handle_free(ArrContext *ctx, ArrHandle *value) {
    if (!value) return;
    for (int i = 0; i < value->type->leaf_count; i++) arr_release(ctx, &value->leaves[i].block);
    if (value->doubt) arr_doubt_drop(&value->doubt);
    free(value);
}

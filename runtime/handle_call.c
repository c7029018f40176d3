// handle_call.c: what a call of an entry point does with handles, every time.
#include <stdlib.h>
#include <string.h>

#include "runtime/handle.h"

enum { HANDLE_LEAVES_ON_STACK = 32 };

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

void arr_handle_free(ArrContext *ctx, ArrHandle *value) {
    if (!value) return;
    for (int i = 0; i < value->type->leaf_count; i++) arr_release(ctx, &value->leaves[i].block);
    if (ARR_KNOWS_DEVICES && value->doubt) arr_doubt_drop(&value->doubt);
    free(value);
}

// Lends the arguments' leaves, and says whether the call can run on them as they are.
static ArrStatus call_gather(ArrContext *ctx, const ArrEntry *entry, const void *const *parts,
                             ArrLeaf *params, bool *is_simple) {
    for (int i = 0; i < entry->param_count; i++) {
        const ArrPort *port = &entry->params[i];
        if (arr_type_is_scalar(port->type)) {
            *params = (ArrLeaf){0};
            arr_scalar_copy(&params++->scalar, parts[i], port->leaves->prim);
            continue;
        }
        const ArrHandle *value = parts[i];
        if (!arr_handle_is_usual(ctx, port->type, value) &&
            arr_handle_check(ctx, port->type, value) != ARR_OK) {
            arr_buffer_format(&ctx->error, " (argument %d of %s)", i + 1, entry->name);
            return ARR_PROGRAM_ERROR;
        }
        *is_simple &= !port->unique;
        for (int k = 0; k < port->leaf_count; k++, params++) {
            *params = value->leaves[k];
            if (ARR_KNOWS_DEVICES && params->block && params->block->capacity == 0)
                *is_simple &= !arr_block_is_awkward(ctx, params->block, false);
        }
    }
    return ARR_OK;
}

ArrStatus arr_handle_call(ArrContext *ctx, const ArrEntry *entry, const void *const *parts,
                          ArrHandle *result) {
    int count = arr_leaf_count(entry->params, entry->param_count);
    ArrLeaf room[HANDLE_LEAVES_ON_STACK];
    ArrLeaf *params = count <= HANDLE_LEAVES_ON_STACK ? room : malloc((size_t)count * sizeof *room);
    if (!params) return arr_complain_of_memory(&ctx->error);
    bool is_simple = true;
    ArrStatus status = call_gather(ctx, entry, parts, params, &is_simple);
    if (status == ARR_OK)
        status = is_simple ? arr_call(ctx, entry, result->leaves, params)
                           : arr_handle_call_with_care(ctx, entry, parts, params, result->leaves);
    if (params != room) free(params);
    if (!ARR_KNOWS_DEVICES || status != ARR_OK || !ctx->may_have_failed) return status;
    // A scalar cannot be taken back.
    return arr_type_is_scalar(result->type) ? arr_check_failure(ctx)
                                            : arr_doubt_join(ctx, &result->doubt);
}

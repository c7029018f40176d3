// handle_call.c: calls an entry point on handles.
#include <stdlib.h>
#include <string.h>

#include "runtime/handle.h"
#include "runtime/value.h"

enum { HANDLE_LEAVES_ON_STACK = 16 };

// Lends the arguments' leaves, and says whether the call can run on them as they are.
static ArrStatus call_gather(ArrContext *ctx, const ArrEntry *entry, const void *const *parts,
                             ArrLeaf *params, bool *is_simple) {
    for (int i = 0; i < entry->param_count; i++) {
        const ArrPort *port = &entry->params[i];
        if (arr_type_is_scalar(port->type)) {
            *params = (ArrLeaf){0};
            memcpy(&params++->scalar, parts[i], arr_prim_bytes(port->leaves->prim));
            continue;
        }
        const ArrHandle *value = parts[i];
        if (arr_handle_check(ctx, port->type, value) != ARR_OK) {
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

// A consumed block may be shared with a constant, which no caller can know. It is used in place
// only if its two references are those of `params` and of the caller's value.
static ArrStatus call_on_own_blocks(ArrContext *ctx, const ArrEntry *entry,
                                    const void *const *parts, ArrLeaf *params, ArrLeaf *results) {
    int count = arr_leaf_count(entry->params, entry->param_count);
    for (int i = 0; i < count; i++)
        if (params[i].block) params[i].block->references++;
    ArrStatus status = ARR_OK;
    ArrLeaf *leaf = params;
    for (int i = 0; i < entry->param_count; i++)
        for (int k = 0; k < entry->params[i].leaf_count; k++, leaf++)
            if (status == ARR_OK &&
                (entry->params[i].unique ||
                 (ARR_KNOWS_DEVICES && arr_block_is_awkward(ctx, leaf->block, false))))
                status = arr_unshare(ctx, &leaf->block, 2);
    for (int i = 0; status == ARR_OK && i < entry->param_count; i++)
        if (entry->params[i].unique && !arr_type_is_scalar(entry->params[i].type))
            arr_handle_consume(ctx, (ArrHandle *)parts[i]);
    if (status == ARR_OK) status = arr_call(ctx, entry, results, params);
    for (int i = 0; i < count; i++) arr_release(ctx, &params[i].block);
    return status;
}

ArrStatus arr_handle_call(ArrContext *ctx, const ArrEntry *entry, const void *const *parts,
                          ArrHandle *result) {
    int count = arr_leaf_count(entry->params, entry->param_count);
    ArrLeaf room[HANDLE_LEAVES_ON_STACK] = {0};
    ArrLeaf *params = count <= HANDLE_LEAVES_ON_STACK ? room : calloc((size_t)count, sizeof *room);
    if (!params) return arr_complain_of_memory(&ctx->error);
    bool is_simple = true;
    ArrStatus status = call_gather(ctx, entry, parts, params, &is_simple);
    if (status == ARR_OK)
        status = is_simple || !(ARR_KNOWS_CONSUMPTION || ARR_KNOWS_DEVICES)
                     ? arr_call(ctx, entry, result->leaves, params)
                     : call_on_own_blocks(ctx, entry, parts, params, result->leaves);
    if (params != room) free(params);
    if (!ARR_KNOWS_DEVICES || status != ARR_OK || !ctx->may_have_failed) return status;
    // A scalar cannot be taken back.
    return arr_type_is_scalar(result->type) ? arr_check_failure(ctx)
                                            : arr_doubt_join(ctx, &result->doubt);
}

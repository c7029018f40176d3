// call.c: what surrounds every call of an entry point.
#include "runtime/clock.h"
#include "runtime/context.h"

void *arr_globals(ArrContext *ctx) { return ctx->globals; }

void arr_lock(ArrContext *ctx) { pthread_mutex_lock(&ctx->common->lock); }

void arr_unlock(ArrContext *ctx) { pthread_mutex_unlock(&ctx->common->lock); }

ArrStatus arr_enter(ArrContext *ctx) {
    ArrDevice *device = ctx->device;
    if (!ARR_HAS_DEVICE(ctx) || ctx->entered++ > 0) return ARR_OK;
    ctx->common->last_outdated_edition = ctx->common->last_edition;
    ctx->outer_error = device->error;
    device->error = &ctx->error;
    ArrStatus status = device->ops->enter(device);
    if (status == ARR_OK) return ARR_OK;
    device->error = ctx->outer_error;
    ctx->entered = 0;
    return status;
}

ArrStatus arr_leave(ArrContext *ctx, ArrStatus status) {
    ArrDevice *device = ctx->device;
    if (!ARR_HAS_DEVICE(ctx) || ctx->entered == 0 || --ctx->entered > 0) return status;
    status = arr_first_failure(status, device->ops->leave(device));
    device->error = ctx->outer_error;
    return status;
}

int arr_leaf_count(const ArrPort *ports, int port_count) {
    int count = 0;
    for (int i = 0; i < port_count; i++) count += ports[i].leaf_count;
    return count;
}

ArrStatus arr_call(ArrContext *ctx, const ArrEntry *entry, ArrLeaf *results,
                   const ArrLeaf *params) {
    int leaf_count = arr_leaf_count(entry->results, entry->result_count);
    for (int i = 0; i < leaf_count; i++) results[i].block = NULL;
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    ctx->running = entry;
    ctx->stack_start = (uintptr_t)__builtin_frame_address(0);
    ctx->stack_floor = 0;
    int64_t start = ARR_KNOWS_DEVICES && ctx->profile ? arr_clock() : 0;
    status = entry->function(ctx, results, params);
    if (ARR_KNOWS_DEVICES && ctx->profile) arr_profile_call(ctx, entry, start);
    ctx->running = NULL;
    if (ARR_KNOWS_DEVICES && ctx->may_have_failed && (status != ARR_OK || !ctx->async_errors))
        status = arr_settle(ctx, status);
    status = arr_leave(ctx, status);
    for (int i = 0; i < leaf_count && status != ARR_OK; i++) arr_release(ctx, &results[i].block);
    return status;
}

ArrStatus arr_sync(ArrContext *ctx) {
    if (!ARR_HAS_DEVICE(ctx)) return ARR_OK;
    ArrStatus status = arr_enter(ctx);
    if (ctx->queue_is_known) ctx->device->is_busy = true;
    return status == ARR_OK ? arr_leave(ctx, arr_wait(ctx)) : status;
}

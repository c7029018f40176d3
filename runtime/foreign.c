// foreign.c: blocks of memory that the application owns.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/context.h"

ArrStatus arr_wrap(ArrContext *ctx, ArrBlock **variable, uint64_t memory, int64_t bytes,
                   void (*dispose)(void *owner), void *owner) {
    arr_release(ctx, variable);
    if (bytes < 0 || (memory == 0 && bytes > 0))
        return arr_error(ctx, ARR_PROGRAM_ERROR, "%" PRId64 " bytes cannot lie at %s", bytes,
                         memory ? "that address" : "NULL");
    ArrDevice *device = ctx->device;
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    if (device && bytes > 0) status = device->ops->check_foreign(device, memory, (size_t)bytes);
    if ((status = arr_leave(ctx, status)) != ARR_OK) return status;
    ArrBlock *block = *variable = malloc(sizeof *block);
    if (!block) return arr_complain_of_memory(&ctx->error);
    *block = (ArrBlock){.bytes = bytes, .references = 1, .dispose = dispose, .owner = owner};
    if (device)
        block->device = memory;
    else // NOLINTNEXTLINE(performance-no-int-to-ptr): one parameter serves every backend.
        block->host = memory ? (void *)(uintptr_t)memory : block;
    return ARR_OK;
}

bool arr_block_is_awkward(const ArrContext *ctx, const ArrBlock *block, bool is_written) {
    if (!block || block->capacity > 0 || block->host || block->bytes == 0) return false;
    bool is_address = ctx->program->backend == ARR_BACKEND_CUDA;
    return (is_address && block->device % 16 != 0) || (is_written && block->bytes % 4 != 0);
}

void arr_block_return_to_owner(ArrContext *ctx, ArrBlock *block) {
    ArrDevice *device = ctx->device;
    if (block->dispose && ARR_HAS_DEVICE(ctx) && device->is_busy && arr_enter(ctx) == ARR_OK)
        arr_leave(ctx, device->ops->wait(device)); // A kernel's failure stays for a later call.
    if (block->dispose) block->dispose(block->owner);
    free(block);
}

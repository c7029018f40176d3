// pool_growth.c: where a pool's blocks come from, and go back to.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/context.h"

enum {
    POOL_ALIGNMENT = 64,
    POOL_HEADER_BYTES = 2 * POOL_ALIGNMENT, // A host block's header precedes its data.
    POOL_IDLE_ALLOWANCE = 64 << 20,
};
_Static_assert(sizeof(ArrBlock) <= POOL_HEADER_BYTES, "a header must fit before the data");

static bool pool_has_room(const ArrPool *pool, size_t bytes) {
    return pool->limit == 0 || pool->live_bytes + pool->idle_bytes + bytes <= pool->limit;
}

static ArrStatus block_create(ArrContext *ctx, ArrSpace space, size_t capacity, ArrBlock **made) {
    if (!pool_has_room(&ctx->pools[space], capacity)) return ARR_OUT_OF_MEMORY;
    void *memory = NULL;
    size_t host_bytes = space == ARR_HOST ? POOL_HEADER_BYTES + capacity : sizeof(ArrBlock);
    if (posix_memalign(&memory, POOL_ALIGNMENT, host_bytes) != 0) return ARR_OUT_OF_MEMORY;
    ArrBlock *block = memory;
    *block = (ArrBlock){.capacity = capacity};
    ArrStatus status = ARR_OK;
    if (space == ARR_HOST)
        block->host = (char *)memory + POOL_HEADER_BYTES;
    else
        status = ctx->device->ops->alloc(ctx->device, capacity, &block->device);
    if (status == ARR_OK)
        *made = block;
    else
        free(block);
    return status;
}

ArrStatus arr_block_destroy(ArrContext *ctx, ArrBlock *block) {
    ArrStatus status = ARR_OK;
    if (ARR_KNOWS_DEVICES && !block->host) {
        status = arr_enter(ctx); // A library's caller may release a value at any time.
        if (status == ARR_OK)
            status = arr_leave(ctx, ctx->device->ops->release(ctx->device, block->device));
    }
    free(block);
    return status;
}

ArrStatus arr_pool_drain(ArrContext *ctx, ArrSpace space) {
    ArrPool *pool = &ctx->pools[space];
    // Queued work may still use these blocks.
    ArrStatus status =
        ARR_KNOWS_DEVICES && space == ARR_DEVICE && pool->idle_bytes > 0 ? arr_wait(ctx) : ARR_OK;
    for (int i = 0; i < ARR_POOL_CLASSES; i++) {
        while (pool->idle[i]) {
            ArrBlock *block = pool->idle[i];
            pool->idle[i] = block->next_free;
            status = arr_first_failure(status, arr_block_destroy(ctx, block));
        }
    }
    pool->idle_bytes = 0;
    return status;
}

ArrStatus arr_pool_grow(ArrContext *ctx, ArrSpace space, size_t bytes, size_t rounded,
                        ArrBlock **block) {
    ArrPool *pool = &ctx->pools[space];
    // An array that keeps growing leaves blocks behind that nothing will ask for again.
    bool is_hoarding = pool->idle_bytes > POOL_IDLE_ALLOWANCE + 2 * pool->peak_bytes;
    ArrStatus status = is_hoarding ? ARR_OUT_OF_MEMORY : block_create(ctx, space, rounded, block);
    bool can_do_better = pool->idle_bytes > 0 || !pool_has_room(pool, rounded);
    if (status != ARR_OUT_OF_MEMORY || !can_do_better) return status;
    arr_buffer_clear(&ctx->error);
    if ((status = arr_pool_drain(ctx, space)) != ARR_OK) return status;
    // Rounding must not refuse what the limit allows.
    return block_create(ctx, space, pool_has_room(pool, rounded) ? rounded : bytes, block);
}

ArrStatus arr_pool_refuse(ArrContext *ctx, ArrSpace space, int64_t count, int64_t element_bytes) {
    const ArrPool *pool = &ctx->pools[space];
    if (count < 0 || element_bytes < 0)
        return arr_error(ctx, ARR_PROGRAM_ERROR, "cannot make an array of %" PRId64 " elements",
                         count);
    arr_error(ctx, ARR_OUT_OF_MEMORY, "out of %s memory: cannot allocate ",
              space == ARR_HOST ? "host" : "device");
    if (count == INT64_MAX) // What generated code makes of a product that is too large.
        arr_buffer_put(&ctx->error, "over 2^62");
    else
        arr_buffer_format(&ctx->error, "%" PRId64, count);
    arr_buffer_format(&ctx->error, " x %" PRId64 " bytes, with %zu in use", element_bytes,
                      pool->live_bytes);
    if (pool->limit) arr_buffer_format(&ctx->error, " and a limit of %zu", pool->limit);
    return ARR_OUT_OF_MEMORY;
}

// pool.c: counted blocks, and the pools that keep released ones for reuse. Sizes are rounded up
// to one of 8 classes per doubling. All work is on one in-order queue, so a device block can be
// handed out again while earlier kernels that use it are still waiting to run.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/context.h"

enum {
    POOL_ALIGNMENT = 64, // Also the room for a host block's header, which precedes its data.
    POOL_SMALLEST = 64,
    POOL_CLASSES_TRIED = 4, // So a block is at most half as large again as asked for.
    POOL_IDLE_ALLOWANCE = 64 << 20,
};
_Static_assert(sizeof(ArrBlock) <= POOL_ALIGNMENT, "a header must fit before the data");

// The class of `*bytes`, which is rounded up to that class's size.
static int pool_class(size_t *bytes) {
    size_t last = (*bytes < POOL_SMALLEST ? POOL_SMALLEST : *bytes) - 1;
    int shift = 60 - __builtin_clzll(last); // Leaves the top four bits.
    *bytes = ((last >> shift) + 1) << shift;
    return 8 * shift + (int)(last >> shift & 7);
}

// Reused and rounded-up memory would hide faults from a checker that cannot be told of it.
static bool pool_is_bypassed(const ArrContext *ctx, ArrSpace space) {
    return space == ARR_DEVICE && ctx->device->info.is_checker && !ctx->device->ops->recycle;
}

static bool pool_has_room(const ArrPool *pool, size_t bytes) {
    return pool->limit == 0 || pool->live_bytes + pool->idle_bytes + bytes <= pool->limit;
}

static ArrStatus block_create(ArrContext *ctx, ArrSpace space, size_t capacity, ArrBlock **made) {
    if (!pool_has_room(&ctx->pools[space], capacity)) return ARR_OUT_OF_MEMORY;
    void *memory = NULL;
    size_t host_bytes = space == ARR_HOST ? POOL_ALIGNMENT + capacity : sizeof(ArrBlock);
    if (posix_memalign(&memory, POOL_ALIGNMENT, host_bytes) != 0) return ARR_OUT_OF_MEMORY;
    ArrBlock *block = memory;
    *block = (ArrBlock){.capacity = capacity};
    ArrStatus status = ARR_OK;
    if (space == ARR_HOST)
        block->host = (char *)memory + POOL_ALIGNMENT;
    else
        status = ctx->device->ops->alloc(ctx->device, capacity, &block->device);
    if (status == ARR_OK)
        *made = block;
    else
        free(block);
    return status;
}

static ArrStatus block_destroy(ArrContext *ctx, ArrBlock *block) {
    ArrStatus status = ARR_OK;
    if (!block->host) {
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
    ArrStatus status = space == ARR_DEVICE && pool->idle_bytes > 0 ? arr_wait(ctx) : ARR_OK;
    for (int i = 0; i < ARR_POOL_CLASSES; i++) {
        while (pool->idle[i]) {
            ArrBlock *block = pool->idle[i];
            pool->idle[i] = block->next_free;
            status = arr_first_failure(status, block_destroy(ctx, block));
        }
    }
    pool->idle_bytes = 0;
    return status;
}

static ArrBlock *pool_take(ArrPool *pool, int first_class) {
    for (int i = first_class; i < first_class + POOL_CLASSES_TRIED; i++) {
        ArrBlock *block = pool->idle[i];
        if (!block) continue;
        pool->idle[i] = block->next_free;
        pool->idle_bytes -= block->capacity;
        return block;
    }
    return NULL;
}

static ArrStatus pool_obtain(ArrContext *ctx, ArrSpace space, size_t bytes, ArrBlock **block) {
    if (pool_is_bypassed(ctx, space)) return block_create(ctx, space, bytes, block);
    ArrPool *pool = &ctx->pools[space];
    size_t rounded = bytes;
    *block = pool_take(pool, pool_class(&rounded));
    if (*block) return ARR_OK;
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

// Kernels do 8- and 16-bit atomics on the word around them, and no driver allocates 0 bytes.
static size_t pool_whole_words(int64_t bytes) {
    return bytes == 0 ? 4 : ((size_t)bytes + 3) / 4 * 4;
}

ArrStatus arr_alloc(ArrContext *ctx, ArrBlock **variable, ArrSpace space, int64_t count,
                    int64_t element_bytes) {
    arr_release(ctx, variable);
    if (!ctx->device) space = ARR_HOST;
    if (count < 0 || element_bytes < 0)
        return arr_error(ctx, ARR_PROGRAM_ERROR, "cannot make an array of %" PRId64 " elements",
                         count);
    int64_t bytes;
    ArrBlock *block = NULL;
    ArrStatus status = ARR_OUT_OF_MEMORY;
    if (!__builtin_mul_overflow(count, element_bytes, &bytes) && (uint64_t)bytes <= SIZE_MAX / 4)
        status = pool_obtain(ctx, space, pool_whole_words(bytes), &block);
    ArrPool *pool = &ctx->pools[space];
    if (status == ARR_OUT_OF_MEMORY) {
        arr_error(ctx, status,
                  "out of %s memory: cannot allocate %" PRId64 " x %" PRId64
                  " bytes, with %zu in use",
                  space == ARR_HOST ? "host" : "device", count, element_bytes, pool->live_bytes);
        if (pool->limit) arr_buffer_format(&ctx->error, " and a limit of %zu", pool->limit);
    }
    if (status != ARR_OK) return status;
    block->bytes = bytes;
    block->references = 1;
    pool->live_bytes += block->capacity;
    if (pool->live_bytes > pool->peak_bytes) pool->peak_bytes = pool->live_bytes;
    *variable = block;
    if (space == ARR_HOST || !ctx->device->ops->recycle) return ARR_OK;
    return ctx->device->ops->recycle(ctx->device, block->device, pool_whole_words(bytes));
}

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

static void block_return_to_owner(ArrContext *ctx, ArrBlock *block) {
    ArrDevice *device = ctx->device;
    if (block->dispose && device && device->is_busy && arr_enter(ctx) == ARR_OK)
        arr_leave(ctx, device->ops->wait(device)); // A kernel's failure stays for a later call.
    if (block->dispose) block->dispose(block->owner);
    free(block);
}

void arr_release(ArrContext *ctx, ArrBlock **variable) {
    ArrBlock *block = *variable;
    *variable = NULL;
    if (!block || --block->references > 0) return;
    if (block->capacity == 0) {
        block_return_to_owner(ctx, block);
        return;
    }
    ArrSpace space = block->host ? ARR_HOST : ARR_DEVICE;
    ArrPool *pool = &ctx->pools[space];
    size_t capacity = block->capacity;
    pool->live_bytes -= capacity;
    if (pool_is_bypassed(ctx, space)) {
        block_destroy(ctx, block); // OpenCL keeps a buffer while queued work uses it.
        return;
    }
    int size_class = pool_class(&capacity);
    ArrBlock **idle = &pool->idle[size_class - (capacity > block->capacity)]; // If not rounded.
    block->next_free = *idle;
    *idle = block;
    pool->idle_bytes += block->capacity;
}

void arr_assign(ArrContext *ctx, ArrBlock **variable, ArrBlock *block) {
    if (block) block->references++;
    arr_release(ctx, variable);
    *variable = block;
}

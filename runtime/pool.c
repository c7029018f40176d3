// pool.c: counted blocks, and the pools that keep released ones for reuse. Sizes are rounded up
// to one of 16 classes per doubling. All work is on one in-order queue, so a device block can be
// handed out again while earlier kernels that use it are still waiting to run.
#include <stdlib.h>

#include "runtime/context.h"

enum {
    POOL_SMALLEST = 64,
    POOL_CLASSES_TRIED = 8,   // So a block is at most half as large again as asked for.
    POOL_MOST_GROWTH = 16,    // Or this many times as large, for an array that changes size.
    POOL_GROWTH_CLASSES = 64, // The classes that such growth spans.
    // A smaller block serves only its own class, so a repeated call always finds what it had.
    POOL_LARGE = 1 << 14,
};

// The class of `*bytes`, which is rounded up to that class's size.
static int pool_class(size_t *bytes) {
    size_t last = (*bytes < POOL_SMALLEST ? POOL_SMALLEST : *bytes) - 1;
    int shift = 59 - __builtin_clzll(last); // Leaves the top five bits.
    *bytes = ((last >> shift) + 1) << shift;
    return 16 * shift + (int)(last >> shift & 15);
}

// Reused and rounded-up memory would hide faults from a checker that cannot be told of it.
static bool pool_is_bypassed(const ArrContext *ctx, ArrSpace space) {
    return ARR_KNOWS_DEVICES && space == ARR_DEVICE && ctx->device->info.is_checker &&
           !ctx->device->ops->recycle;
}

static ArrBlock *pool_take(ArrPool *pool, int first_class, int classes) {
    for (int i = first_class; i < first_class + classes; i++) {
        ArrBlock *block = pool->idle[i];
        if (!block) continue;
        pool->idle[i] = block->next_free;
        pool->idle_bytes -= block->capacity;
        return block;
    }
    return NULL;
}

// For an array that changes size: a larger block that has grown from this size or was last the
// variable's, or a smaller one that the variable has outgrown.
static bool block_is_related(const ArrBlock *block, size_t bytes, uintptr_t variable) {
    bool is_own = block->variable == variable;
    if (block->capacity > bytes)
        return block->least <= bytes + bytes / 2 || (is_own && block->capacity / 8 <= bytes);
    return is_own && block->capacity >= POOL_LARGE && block->least >= bytes / POOL_MOST_GROWTH;
}

// The nearest such block, going up or down from the class.
static ArrBlock *pool_take_related(ArrPool *pool, int size_class, int step, size_t bytes,
                                   uintptr_t variable) {
    for (int i = size_class + step;
         i >= 0 && i < ARR_POOL_CLASSES && abs(i - size_class) <= POOL_GROWTH_CLASSES; i += step) {
        ArrBlock **link = &pool->idle[i];
        while (*link && !block_is_related(*link, bytes, variable)) link = &(*link)->next_free;
        ArrBlock *block = *link;
        if (!block) continue;
        *link = block->next_free;
        pool->idle_bytes -= block->capacity;
        return block;
    }
    return NULL;
}

// A block that an array has outgrown is replaced by the larger one, which serves both sizes after.
static ArrStatus pool_obtain(ArrContext *ctx, ArrSpace space, size_t bytes, uintptr_t variable,
                             ArrBlock **block) {
    if (pool_is_bypassed(ctx, space)) return arr_pool_grow(ctx, space, bytes, bytes, block);
    ArrPool *pool = &ctx->pools[space];
    size_t rounded = bytes;
    int size_class = pool_class(&rounded);
    // A global would keep an idle block from the temporary that needs it again in the next call.
    if (variable - (uintptr_t)ctx->globals >= ctx->program->globals_bytes) {
        bool is_large = rounded >= POOL_LARGE;
        *block = pool_take(pool, size_class, is_large ? POOL_CLASSES_TRIED : 1);
        if (!*block && is_large) *block = pool_take_related(pool, size_class, 1, rounded, variable);
    }
    if (*block) return ARR_OK;
    ArrBlock *outgrown = pool_take_related(pool, size_class, -1, rounded, variable);
    size_t least = outgrown ? outgrown->least : rounded;
    // Queued work may still use it.
    ArrStatus status = ARR_KNOWS_DEVICES && outgrown && !outgrown->host ? arr_wait(ctx) : ARR_OK;
    if (outgrown) status = arr_first_failure(status, arr_block_destroy(ctx, outgrown));
    if (status == ARR_OK) status = arr_pool_grow(ctx, space, bytes, rounded, block);
    if (status == ARR_OK) (*block)->least = least;
    return status;
}

// Kernels do 8- and 16-bit atomics on the word around them, and no driver allocates 0 bytes.
static size_t pool_whole_words(int64_t bytes) {
    return bytes == 0 ? 4 : ((size_t)bytes + 3) / 4 * 4;
}

ArrStatus arr_alloc(ArrContext *ctx, ArrBlock **variable, ArrSpace space, int64_t count,
                    int64_t element_bytes) {
    if (*variable) arr_release(ctx, variable);
    if (!ARR_HAS_DEVICE(ctx)) space = ARR_HOST;
    int64_t bytes = 0;
    ArrBlock *block = NULL;
    ArrStatus status = ARR_OUT_OF_MEMORY;
    if (count >= 0 && element_bytes >= 0 && !__builtin_mul_overflow(count, element_bytes, &bytes) &&
        (uint64_t)bytes <= SIZE_MAX / 4)
        status = pool_obtain(ctx, space, pool_whole_words(bytes), (uintptr_t)variable, &block);
    if (status == ARR_OUT_OF_MEMORY) return arr_pool_refuse(ctx, space, count, element_bytes);
    if (status != ARR_OK) return status;
    ArrPool *pool = &ctx->pools[space];
    block->bytes = bytes;
    block->references = 1;
    block->variable = (uintptr_t)variable;
    pool->live_bytes += block->capacity;
    if (pool->live_bytes > pool->peak_bytes) pool->peak_bytes = pool->live_bytes;
    *variable = block;
    if (space == ARR_HOST || !ctx->device->ops->recycle) return ARR_OK;
    return ctx->device->ops->recycle(ctx->device, block->device, pool_whole_words(bytes));
}

void arr_release(ArrContext *ctx, ArrBlock **variable) {
    ArrBlock *block = *variable;
    *variable = NULL;
    if (!block || --block->references > 0) return;
    if (block->capacity == 0) {
        arr_block_return_to_owner(ctx, block);
        return;
    }
    ArrSpace space = block->host ? ARR_HOST : ARR_DEVICE;
    ArrPool *pool = &ctx->pools[space];
    size_t capacity = block->capacity;
    pool->live_bytes -= capacity;
    if (pool_is_bypassed(ctx, space)) {
        arr_block_destroy(ctx, block); // OpenCL keeps a buffer while queued work uses it.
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
    if (*variable) arr_release(ctx, variable);
    *variable = block;
}

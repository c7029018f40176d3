// launch.c: launches a program's kernels.
#include <inttypes.h>

#include "runtime/context.h"

static const uint64_t launch_no_memory = 0;

static ArrStatus launch_misfit(ArrContext *ctx, const ArrKernel *kernel, int64_t needed,
                               const char *what, int64_t limit) {
    return arr_error(ctx, ARR_SYSTEM_ERROR,
                     "kernel %s needs %" PRId64 " %s, but %s allows %" PRId64
                     "; --print-params lists the sizes that can be changed",
                     kernel->name, needed, what, ctx->device->info.name, limit);
}

static ArrStatus launch_check_fit(ArrContext *ctx, const ArrKernel *kernel,
                                  const ArrLaunch *launch) {
    const ArrDeviceInfo *info = &ctx->device->info;
    int64_t threads = 1;
    for (int d = 0; d < 3; d++) {
        if (launch->grid[d] < 1 || launch->grid[d] > info->max_grid[d])
            return launch_misfit(ctx, kernel, launch->grid[d], "blocks along one dimension",
                                 info->max_grid[d]);
        if (launch->block[d] < 1 || launch->block[d] > info->max_block[d])
            return launch_misfit(ctx, kernel, launch->block[d], "threads along one dimension",
                                 info->max_block[d]);
        threads *= launch->block[d];
    }
    if (threads > info->max_threads)
        return launch_misfit(ctx, kernel, threads, "threads in a block", info->max_threads);
    if (launch->shared_bytes < 0 || launch->shared_bytes > info->shared_bytes)
        return launch_misfit(ctx, kernel, launch->shared_bytes, "bytes of shared memory",
                             info->shared_bytes);
    return ARR_OK;
}

static ArrArgument launch_memory_argument(const ArrBlock *block) {
    return (ArrArgument){block ? &block->device : &launch_no_memory, sizeof launch_no_memory};
}

// A local pointer is an argument with a size but no value.
static ArrArgument launch_argument(char code, const void *value, const ArrLaunch *launch) {
    if (code == 'm' || code == 'r') return launch_memory_argument(value);
    if (code != 'l') return (ArrArgument){value, (size_t)(code - '0')};
    return (ArrArgument){NULL, launch->shared_bytes > 0 ? (size_t)launch->shared_bytes : 1};
}

static size_t launch_gather_arguments(ArrContext *ctx, const ArrKernel *kernel,
                                      const ArrLaunch *launch, const void *const *args) {
    size_t count = 0;
    if (kernel->flags & (ARR_KERNEL_SEES_FAILURE | ARR_KERNEL_CAN_FAIL))
        ctx->arguments[count++] = launch_memory_argument(ctx->failure_record);
    for (size_t i = 0; kernel->params[i]; i++)
        ctx->arguments[count++] = launch_argument(kernel->params[i], args[i], launch);
    return count;
}

// Even for an empty grid: generated code counts on the next read of these blocks to wait.
static void launch_end_editions(const ArrKernel *kernel, const void *const *args) {
    for (size_t i = 0; kernel->params[i]; i++)
        if (kernel->params[i] == 'm' && args[i]) ((ArrBlock *)args[i])->edition = 0;
}

ArrStatus arr_launch(ArrContext *ctx, int number, const ArrLaunch *launch,
                     const void *const *args) {
    const int64_t *grid = launch->grid, *block = launch->block;
    const ArrKernel *kernel = &ctx->program->kernels[number];
    launch_end_editions(kernel, args);
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return ARR_OK;
    ArrStatus status = launch_check_fit(ctx, kernel, launch);
    ArrDeviceKernel *found = &ctx->kernels[number];
    if (status == ARR_OK && ctx->live_sizes)
        status = ctx->live_sizes->find_kernel(ctx, number, &found);
    if (status == ARR_OK && !found->module) status = arr_kernels_supply(ctx, number);
    if (status != ARR_OK) return status;
    arr_log(ctx,
            "launch: %s, grid %" PRId64 " x %" PRId64 " x %" PRId64 ", block %" PRId64 " x %" PRId64
            " x %" PRId64 ", %" PRId64 " shared bytes",
            kernel->name, grid[0], grid[1], grid[2], block[0], block[1], block[2],
            launch->shared_bytes);

    size_t count = launch_gather_arguments(ctx, kernel, launch, args);
    if (kernel->flags & ARR_KERNEL_CAN_FAIL) ctx->may_have_failed = true;
    status = arr_event_begin(ctx, ARR_EVENT_FIRST_KERNEL + number);
    if (status == ARR_OK)
        status =
            ctx->device->ops->launch(ctx->device, kernel, found, launch, ctx->arguments, count);
    status = arr_event_end(ctx, status);
    if (status == ARR_OK && ctx->debugging) status = arr_wait(ctx);
    if (status == ARR_SYSTEM_ERROR) arr_buffer_format(&ctx->error, " (kernel %s)", kernel->name);
    return status;
}

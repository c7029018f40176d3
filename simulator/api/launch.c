// launch.c: checks a launch against an H100's limits and queues it; and occupancy.
#include "simulator/api/driver.h"

#include <string.h>

enum { EXTRA_END, EXTRA_BUFFER, EXTRA_BUFFER_BYTES };
enum { LAUNCH_IGNORE, LAUNCH_COOPERATIVE = 2, LAUNCH_PRIORITY = 8 };
enum { SHARED_ALLOCATION_UNIT = 128, MAX_PARAMETER_BUFFER = 32 << 10 };

uint32_t kernel_max_threads(const Kernel *kernel) {
    uint32_t bound = kernel->function->max_threads;
    return bound ? MIN(bound, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
}

static uint32_t blocks_per_processor(const Kernel *kernel, uint64_t threads,
                                     uint64_t dynamic_shared) {
    if (!threads || threads > kernel_max_threads(kernel) ||
        dynamic_shared > kernel->max_dynamic_shared)
        return 0;
    uint64_t shared =
        round_up(kernel->function->shared_bytes + dynamic_shared + RESERVED_SHARED_BYTES,
                 SHARED_ALLOCATION_UNIT);
    uint64_t fitting =
        MIN(THREADS_PER_PROCESSOR / round_up(threads, WARP_SIZE), SHARED_PER_PROCESSOR / shared);
    return (uint32_t)MIN(fitting, BLOCKS_PER_PROCESSOR);
}

static CUresult check_shape(const Kernel *kernel, const CUlaunchConfig *c) {
    const Function *f = kernel->function;
    const unsigned *grid = c->grid, *block = c->block;
    if (!grid[0] || !grid[1] || !grid[2] || grid[0] > INT32_MAX ||
        MAX(grid[1], grid[2]) > MAX_GRID_HEIGHT)
        return refusal(CUDA_ERROR_INVALID_VALUE, "%s cannot have a grid of %ux%ux%u", f->name,
                       grid[0], grid[1], grid[2]);
    uint64_t threads =
        MAX(block[0], block[1]) > MAX_BLOCK_THREADS ? 0 : (uint64_t)block[0] * block[1] * block[2];
    if (!threads || threads > kernel_max_threads(kernel) || block[2] > MAX_BLOCK_DEPTH ||
        (f->required_block[0] && memcmp(f->required_block, block, sizeof f->required_block) != 0))
        return refusal(CUDA_ERROR_INVALID_VALUE,
                       "%s cannot have blocks of %ux%ux%u; its limit is %u threads", f->name,
                       block[0], block[1], block[2], kernel_max_threads(kernel));
    if (c->shared_bytes > kernel->max_dynamic_shared)
        return refusal(
            CUDA_ERROR_INVALID_VALUE,
            "%s asks for %u bytes of dynamic shared memory; cuFuncSetAttribute has allowed %u",
            f->name, c->shared_bytes, kernel->max_dynamic_shared);
    return CUDA_SUCCESS;
}

static CUresult gather_parameters(const Function *f, void **pointers, void **extra, uint8_t *to) {
    if (pointers && extra)
        return refusal(CUDA_ERROR_INVALID_VALUE, "parameters are passed in two ways");
    const void *buffer = NULL;
    const size_t *bytes = NULL;
    for (; extra && extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER) buffer = extra[1];
        if ((uintptr_t)extra[0] == EXTRA_BUFFER_BYTES) bytes = extra[1];
    }
    if (buffer && bytes && *bytes >= f->parameter_bytes) {
        memcpy(to, buffer, f->parameter_bytes);
        return CUDA_SUCCESS;
    }
    memset(to, 0, f->parameter_bytes);
    EACH (i, f->parameters) {
        if (!pointers || !pointers[i])
            return refusal(CUDA_ERROR_INVALID_VALUE, "parameter %zu of %s is missing", i + 1,
                           f->name);
        if (is_device_address((uintptr_t)pointers[i]))
            return misuse(CUDA_ERROR_INVALID_VALUE,
                          "a device pointer is used as a host pointer: pass the address of "
                          "parameter %zu of %s, not its value",
                          i + 1, f->name);
        memcpy(to + f->parameters.at[i].offset, pointers[i], f->parameters.at[i].bytes);
    }
    return CUDA_SUCCESS;
}

static CUresult launch(CUfunction function, const CUlaunchConfig *c, bool cooperative,
                       void **pointers, void **extra) {
    const Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    TRY(check_shape(kernel, c));
    uint64_t threads = (uint64_t)c->block[0] * c->block[1] * c->block[2];
    uint32_t resident = blocks_per_processor(kernel, threads, c->shared_bytes) * PROCESSOR_COUNT;
    if (cooperative && (uint64_t)c->grid[0] * c->grid[1] * c->grid[2] > resident)
        return refusal(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "only %u blocks of %s fit at once",
                       resident, kernel->function->name);
    uint8_t parameters[MAX_PARAMETER_BUFFER];
    TRY(gather_parameters(kernel->function, pointers, extra, parameters));
    Work work = {.kind = WORK_LAUNCH,
                 .bytes = driver.device_bytes, // For the kernel's own peak.
                 .handle = function,
                 .payload_bytes = kernel->function->parameter_bytes,
                 .launch = {.module = &kernel->loaded->module,
                            .kernel = kernel->function,
                            .grid = {c->grid[0], c->grid[1], c->grid[2]},
                            .block = {c->block[0], c->block[1], c->block[2]},
                            .dynamic_shared = c->shared_bytes,
                            .resident_limit = resident,
                            .cooperative = cooperative,
                            .strict = driver.strict,
                            .seed = driver.seed,
                            .patience = driver.patience}};
    return stream_submit(c->stream, &work, parameters);
}

API cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned x, unsigned y, unsigned z, unsigned shared_bytes, CUstream stream,
                   void **parameters, void **extra) {
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, stream, NULL, 0};
    return launch(function, &config, false, parameters, extra);
}

API cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                              unsigned grid_z, unsigned x, unsigned y, unsigned z,
                              unsigned shared_bytes, CUstream stream, void **parameters) {
    ENTER(NEEDS_CONTEXT);
    CUlaunchConfig config = {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, stream, NULL, 0};
    return launch(function, &config, true, parameters, NULL);
}

API cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                     void **extra) {
    ENTER(NEEDS_CONTEXT);
    if (!config || (config->attribute_count && !config->attributes))
        return CUDA_ERROR_INVALID_VALUE;
    bool cooperative = false;
    for (unsigned i = 0; i < config->attribute_count; i++) {
        const CUlaunchAttribute *attribute = &config->attributes[i];
        if (attribute->id == LAUNCH_COOPERATIVE)
            cooperative = attribute->value[0];
        else if (attribute->id != LAUNCH_IGNORE && attribute->id != LAUNCH_PRIORITY)
            return refusal(CUDA_ERROR_NOT_SUPPORTED, "launch attribute %u is not simulated",
                           attribute->id);
    }
    return launch(function, config, cooperative, parameters, extra);
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                size_t shared_bytes) {
    ENTER(NEEDS_INIT);
    const Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    if (threads <= 0) return CUDA_ERROR_INVALID_VALUE;
    return GIVE(blocks, (int)blocks_per_processor(kernel, (uint64_t)threads, shared_bytes));
}

API cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                         int threads, size_t shared_bytes,
                                                         unsigned flags) {
    (void)flags; // They are about a cache.
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

API cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                     size_t (*shared_for)(int), size_t shared_bytes, int limit) {
    ENTER(NEEDS_INIT);
    const Kernel *kernel = handle_use(function, HANDLE_FUNCTION);
    if (!kernel) return CUDA_ERROR_INVALID_HANDLE;
    if (!grid || !block || limit < 0) return CUDA_ERROR_INVALID_VALUE;
    int most = (int)kernel_max_threads(kernel), best_blocks = 0;
    *block = 0;
    for (int threads = limit ? MIN(limit, most) : most; threads > 0;
         threads = (threads - 1) / WARP_SIZE * WARP_SIZE) {
        int blocks = (int)blocks_per_processor(kernel, (uint64_t)threads,
                                               shared_for ? shared_for(threads) : shared_bytes);
        if (blocks * threads <= best_blocks * *block) continue;
        best_blocks = blocks;
        *block = threads;
    }
    *grid = best_blocks * PROCESSOR_COUNT;
    return CUDA_SUCCESS;
}

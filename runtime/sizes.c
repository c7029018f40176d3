// sizes.c: a program's named sizes. Each takes the user's value or the default for the kind of
// device, is fitted to that device, and reaches the kernel compiler as a macro.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"

enum {
    TYPICAL_GPU_THREADS = 1024,
    TYPICAL_GPU_SHARED_BYTES = 48 * 1024,
    LARGEST_REGISTER_TILE = 32,
    MOST_ITEMS_ON_A_GPU = 256,
    MOST_ITEMS_ON_A_CPU = 1 << 20,
};

static const struct {
    const char *name;
    ArrLimit limit;
} size_classes[] = {
    [ARR_CLASS_THRESHOLD] = {"threshold", ARR_MAX_THRESHOLD},
    [ARR_CLASS_BLOCK_SIZE] = {"block_size", ARR_MAX_BLOCK_SIZE},
    [ARR_CLASS_GRID_SIZE] = {"grid_size", ARR_MAX_GRID_SIZE},
    [ARR_CLASS_TILE] = {"tile_size", ARR_MAX_TILE},
    [ARR_CLASS_REGISTER_TILE] = {"register_tile_size", ARR_MAX_REGISTER_TILE},
    [ARR_CLASS_ITEMS_PER_THREAD] = {"items_per_thread", ARR_MAX_ITEMS_PER_THREAD},
    [ARR_CLASS_SHARED_MEMORY] = {"shared_memory", ARR_MAX_SHARED_MEMORY},
    [ARR_CLASS_USER] = {"user", ARR_MAX_USER},
};

#define LIMIT_MACRO(limit) [limit] = #limit
static const char *const limit_macros[ARR_LIMIT_COUNT] = {
    LIMIT_MACRO(ARR_MAX_THRESHOLD),     LIMIT_MACRO(ARR_MAX_BLOCK_SIZE),
    LIMIT_MACRO(ARR_MAX_GRID_SIZE),     LIMIT_MACRO(ARR_MAX_TILE),
    LIMIT_MACRO(ARR_MAX_REGISTER_TILE), LIMIT_MACRO(ARR_MAX_ITEMS_PER_THREAD),
    LIMIT_MACRO(ARR_MAX_SHARED_MEMORY), LIMIT_MACRO(ARR_MAX_USER),
    LIMIT_MACRO(ARR_COMPUTE_UNITS),     LIMIT_MACRO(ARR_LOCKSTEP_WIDTH),
    LIMIT_MACRO(ARR_CACHE_BYTES),       LIMIT_MACRO(ARR_CPU_SCHEDULE),
};
#undef LIMIT_MACRO

// What the C backend runs on.
static const ArrDeviceInfo sequential_host = {.is_cpu = true,
                                              .compute_units = 1,
                                              .lockstep_width = 1,
                                              .max_threads = 1,
                                              .max_grid = {1, 1, 1}};

const char *arr_size_class_name(ArrSizeClass size_class) { return size_classes[size_class].name; }

int arr_size_index(const ArrProgram *program, const char *name) {
    for (int i = 0; i < program->size_count; i++)
        if (strcmp(program->sizes[i].name, name) == 0) return i;
    for (int i = 0; i < program->size_count; i++)
        if (program->sizes[i].former_name && strcmp(program->sizes[i].former_name, name) == 0)
            return i;
    return -1;
}

static int64_t size_at_most(int64_t value, int64_t limit) { return value < limit ? value : limit; }

static void sizes_set_limits(int64_t *limits, const ArrDeviceInfo *info, bool cpu_schedule) {
    int64_t threads = info->max_threads, shared = info->shared_bytes;
    if (info->is_cpu && !cpu_schedule) { // Posing as a GPU, it must choose the versions one would.
        threads = size_at_most(threads, TYPICAL_GPU_THREADS);
        shared = size_at_most(shared, TYPICAL_GPU_SHARED_BYTES);
    }
    int64_t tile = 1;
    while (2 * tile * 2 * tile * 4 <= shared) tile *= 2;
    limits[ARR_MAX_THRESHOLD] = limits[ARR_MAX_USER] = INT64_MAX;
    limits[ARR_MAX_BLOCK_SIZE] = threads;
    limits[ARR_MAX_GRID_SIZE] = info->max_grid[0];
    limits[ARR_MAX_TILE] = tile;
    limits[ARR_MAX_REGISTER_TILE] = LARGEST_REGISTER_TILE;
    limits[ARR_MAX_ITEMS_PER_THREAD] = cpu_schedule ? MOST_ITEMS_ON_A_CPU : MOST_ITEMS_ON_A_GPU;
    limits[ARR_MAX_SHARED_MEMORY] = shared;
    limits[ARR_COMPUTE_UNITS] = info->compute_units;
    limits[ARR_LOCKSTEP_WIDTH] = info->lockstep_width;
    limits[ARR_CACHE_BYTES] = info->cache_bytes;
    limits[ARR_CPU_SCHEDULE] = cpu_schedule;
}

static int64_t size_default(const ArrContext *ctx, const ArrSize *size) {
    int64_t value = ctx->limits[ARR_CPU_SCHEDULE] ? size->cpu_default : size->gpu_default;
    if (size->size_class == ARR_CLASS_GRID_SIZE)
        return size_at_most(value, INT32_MAX) * ctx->limits[ARR_COMPUTE_UNITS];
    if (size->size_class == ARR_CLASS_SHARED_MEMORY && value == 0) return INT64_MAX;
    return value;
}

int64_t arr_size_fitted(const ArrContext *ctx, const ArrSize *size, int64_t wanted) {
    int64_t value = wanted != 0 ? wanted : size_default(ctx, size);
    if (value < size->least) value = size->least;
    if (size->most) value = size_at_most(value, size->most);
    value = size_at_most(value, ctx->limits[size_classes[size->size_class].limit]);
    if (size->rounding & ARR_ROUND_POWER_OF_TWO)
        while (value & (value - 1)) value &= value - 1;
    if (size->rounding & ARR_ROUND_WHOLE_WARPS) {
        int64_t warp = ctx->limits[ARR_LOCKSTEP_WIDTH];
        value = value < warp ? warp : value - value % warp;
    }
    return value;
}

ArrStatus arr_sizes_settle(ArrContext *ctx, const ArrConfig *config) {
    const ArrProgram *program = ctx->program;
    const ArrDeviceInfo *info = ctx->device ? &ctx->device->info : &sequential_host;
    bool cpu_schedule = info->is_cpu;
    const char *schedule = getenv("ARR_SCHEDULE");
    if (program->backend == ARR_BACKEND_OPENCL && schedule && *schedule) {
        cpu_schedule = strcmp(schedule, "cpu") == 0;
        if (!cpu_schedule && strcmp(schedule, "gpu") != 0)
            return arr_error(ctx, ARR_SYSTEM_ERROR,
                             "ARR_SCHEDULE is \"%s\"; set it to gpu or cpu, or unset it", schedule);
    }
    sizes_set_limits(ctx->limits, info, cpu_schedule);

    ctx->sizes = calloc((size_t)program->size_count + 1, sizeof *ctx->sizes);
    if (!ctx->sizes) return arr_complain_of_memory(&ctx->error);
    for (int i = 0; i < program->size_count; i++) {
        ctx->sizes[i] = arr_size_fitted(ctx, &program->sizes[i], config->sizes[i]);
        arr_log(ctx, "size: %s = %" PRId64, program->sizes[i].name, ctx->sizes[i]);
    }
    return ARR_OK;
}

void arr_sizes_as_options(const ArrContext *ctx, ArrBuffer *options) {
    for (int i = 0; i < ARR_LIMIT_COUNT; i++)
        arr_buffer_format(options, "-D%s=%" PRId64 "\n", limit_macros[i], ctx->limits[i]);
    for (int i = 0; i < ctx->program->size_count; i++) {
        const char *macro = ctx->program->sizes[i].macro;
        if (macro) arr_buffer_format(options, "-D%s=%" PRId64 "\n", macro, ctx->sizes[i]);
    }
}

int64_t arr_get_size(ArrContext *ctx, int size) { return ctx->sizes[size]; }

int64_t arr_get_size_max(ArrContext *ctx, ArrLimit limit) { return ctx->limits[limit]; }

bool arr_cmp_size_le(ArrContext *ctx, int size, int64_t value) {
    bool holds = ctx->sizes[size] <= value;
    arr_log(ctx, "compare: %s <= %" PRId64 " is %s", ctx->program->sizes[size].name, value,
            holds ? "true" : "false");
    return holds;
}

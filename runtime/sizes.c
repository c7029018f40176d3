// sizes.c: a program's named sizes. Each takes the user's value or the default for the kind of
// device, is fitted to that device, and reaches the kernel compiler as a macro.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tuning.h"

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

const char *arr_backend_name(ArrBackend backend) {
    return backend == ARR_BACKEND_CUDA ? "cuda" : backend == ARR_BACKEND_OPENCL ? "opencl" : "c";
}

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

int64_t arr_size_fitted(const ArrContext *ctx, const ArrSize *size, int64_t wanted) {
    int64_t value = wanted;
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

int64_t arr_size_default(const ArrContext *ctx, const ArrSize *size, bool for_cpu) {
    int64_t value = for_cpu ? size->cpu_default : size->gpu_default;
    if (size->size_class == ARR_CLASS_USER) return value; // It may be negative, unlike a setting.
    if (size->size_class == ARR_CLASS_GRID_SIZE)
        value = size_at_most(value, INT32_MAX) * ctx->limits[ARR_COMPUTE_UNITS];
    if (size->size_class == ARR_CLASS_SHARED_MEMORY && value == 0) value = INT64_MAX;
    return arr_size_fitted(ctx, size, value);
}

static ArrStatus sizes_meet_device(ArrContext *ctx) {
    ArrBackend backend = ctx->program->backend;
    const ArrDeviceInfo *info = ctx->device                ? &ctx->device->info
                                : backend == ARR_BACKEND_C ? &sequential_host
                                                           : &arr_absent_gpu;
    snprintf(ctx->device_title, sizeof ctx->device_title, "%s%s%.255s", arr_backend_name(backend),
             *info->name ? ": " : "", info->name);
    bool cpu_schedule = info->is_cpu;
    const char *schedule = getenv("ARR_SCHEDULE");
    if (backend == ARR_BACKEND_OPENCL && schedule && *schedule) {
        cpu_schedule = strcmp(schedule, "cpu") == 0;
        if (!cpu_schedule && strcmp(schedule, "gpu") != 0)
            return arr_error(ctx, ARR_SYSTEM_ERROR,
                             "ARR_SCHEDULE is \"%s\"; set it to gpu or cpu, or unset it", schedule);
    }
    sizes_set_limits(ctx->limits, info, cpu_schedule);
    return ARR_OK;
}

// The value that a wish gives a size, with a warning if it is another.
static int64_t size_granted(ArrContext *ctx, int index, ArrWish wish) {
    if (wish.value <= 0) return ctx->size_defaults[index];
    const ArrSize *size = &ctx->program->sizes[index];
    int64_t value = arr_size_fitted(ctx, size, wish.value);
    if (value == wish.value) return value;
    if (wish.path) arr_buffer_format(&ctx->warnings, "%s:%d: ", wish.path, wish.line);
    const char *how = wish.value > arr_size_fitted(ctx, size, INT64_MAX) ? "too big, and clamped"
                      : value > wish.value                               ? "too small, and raised"
                                                                         : "rounded down";
    arr_buffer_format(&ctx->warnings, "%s=%" PRId64 " is %s to %" PRId64 " on %s\n", size->name,
                      wish.value, how, value, ctx->device_title);
    return value;
}

// arrc has warned of its unknown names already.
static bool sizes_read_built_in(ArrContext *ctx, ArrWish *wishes) {
    const char *const *tuning = ctx->program->tuning;
    ArrBuffer text = {0};
    for (const char *const *piece = tuning + 1; *piece; piece++) arr_buffer_put(&text, *piece);
    arr_tuning_resolve(ctx->program, *tuning, arr_buffer_string(&text), ctx->device_title, wishes,
                       NULL);
    bool is_whole = !text.exhausted;
    arr_buffer_free(&text);
    return is_whole;
}

// Each overrides the one before: the compiler's default, the built-in tuning, tuning files, the
// class's setting, and the size's own.
static bool sizes_choose(ArrContext *ctx, const ArrConfig *config, ArrWish *wishes) {
    const ArrProgram *program = ctx->program;
    if (program->tuning && !config->ignores_built_in_tuning && !sizes_read_built_in(ctx, wishes))
        return false;
    for (int i = 0; i < program->size_count; i++) {
        ctx->size_defaults[i] =
            arr_size_default(ctx, &program->sizes[i], ctx->limits[ARR_CPU_SCHEDULE]);
        ctx->size_defaults[i] = size_granted(ctx, i, wishes[i]);
        wishes[i] = (ArrWish){0};
    }
    for (size_t at = 0; at < config->tuning_files.len;) {
        const char *path = config->tuning_files.at + at, *text = path + strlen(path) + 1;
        arr_tuning_resolve(program, path, text, ctx->device_title, wishes, &ctx->warnings);
        at += (size_t)(text - path) + strlen(text) + 1;
    }
    for (int i = 0; i < program->size_count; i++) {
        const ArrSize *size = &program->sizes[i];
        int64_t of_class = config->class_sizes[size->size_class];
        if (of_class) wishes[i] = (ArrWish){.value = arr_size_fitted(ctx, size, of_class)};
        if (config->sizes[i]) wishes[i] = (ArrWish){.value = config->sizes[i]};
        ctx->sizes[i] = size_granted(ctx, i, wishes[i]);
        arr_log(ctx, "size: %s = %" PRId64, size->name, ctx->sizes[i]);
    }
    return !ctx->warnings.exhausted;
}

ArrStatus arr_sizes_settle(ArrContext *ctx, const ArrConfig *config) {
    ArrStatus status = sizes_meet_device(ctx);
    if (status != ARR_OK) return status;
    size_t count = (size_t)ctx->program->size_count;
    ctx->sizes = calloc(2 * count + 1, sizeof *ctx->sizes);
    if (!ctx->sizes) return arr_complain_of_memory(&ctx->error);
    ctx->size_defaults = ctx->sizes + count;
    ArrWish *wishes = calloc(count + 1, sizeof *wishes);
    bool is_settled = wishes && sizes_choose(ctx, config, wishes);
    free(wishes);
    return is_settled ? ARR_OK : arr_complain_of_memory(&ctx->error);
}

ArrStatus arr_context_set_size(ArrContext *ctx, int index, int64_t value) {
    const ArrSize *size = &ctx->program->sizes[index];
    if (size->macro && !ctx->live_sizes)
        return arr_error(
            ctx, ARR_SYSTEM_ERROR,
            "%s is compiled into the kernels; set it before they are built, as with --param",
            size->name);
    ctx->sizes[index] = value > 0 ? arr_size_fitted(ctx, size, value) : ctx->size_defaults[index];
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
    if (ctx->live_sizes) ctx->live_sizes->note_comparison(ctx, size, value);
    bool holds = ctx->sizes[size] <= value;
    arr_log(ctx, "compare: %s <= %" PRId64 " is %s", ctx->program->sizes[size].name, value,
            holds ? "true" : "false");
    return holds;
}

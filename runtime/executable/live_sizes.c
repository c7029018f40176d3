// live_sizes.c: see live_sizes.h.
#include "runtime/executable/live_sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/profile.h"
#include "runtime/value.h"

enum { MAGNITUDES = 64, DIGEST_CHUNK = 4 << 20 };

// A kernel as built for some values of its sizes.
typedef struct Variant {
    struct Variant *next;
    ArrDeviceKernel built;
    bool owns_module;
    int64_t sizes[]; // One for each that is compiled into it.
} Variant;

typedef struct {
    Variant *variants;
    bool was_launched, is_wanted;
} LiveKernel;

typedef struct {
    ArrLiveSizes hooks; // First, so that a context's hooks are this struct.
    const ArrConfig *config;
    bool has_built;
    LiveKernel *kernels;
    int64_t (*compared)[MAGNITUDES]; // For each threshold, its least operand of each bit length.
} Live;

// The index of the kernel's nth size, or -1.
static int kernel_size_at(const ArrProgram *program, int kernel, int nth) {
    const int *sizes = program->kernels[kernel].sizes;
    return sizes ? sizes[nth] : nth < program->size_count ? nth : -1;
}

// It moves to the front, so that finding it costs two rivals the same however old they are.
static Variant *current_variant(const ArrContext *ctx, int kernel) {
    Variant **first = &((Live *)ctx->live_sizes)->kernels[kernel].variants;
    for (Variant **link = first, *variant; (variant = *link); link = &variant->next) {
        int nth = 0, size;
        while ((size = kernel_size_at(ctx->program, kernel, nth)) >= 0 &&
               variant->sizes[nth] == ctx->sizes[size])
            nth++;
        if (size >= 0) continue;
        *link = variant->next;
        variant->next = *first;
        return *first = variant;
    }
    return NULL;
}

static Variant *add_variant(ArrContext *ctx, int kernel) {
    int count = 0;
    while (kernel_size_at(ctx->program, kernel, count) >= 0) count++;
    Variant *variant = calloc(1, sizeof *variant + (size_t)count * sizeof(int64_t));
    if (!variant) return NULL;
    for (int i = 0; i < count; i++)
        variant->sizes[i] = ctx->sizes[kernel_size_at(ctx->program, kernel, i)];
    LiveKernel *owner = &((Live *)ctx->live_sizes)->kernels[kernel];
    variant->next = owner->variants;
    return owner->variants = variant;
}

static ArrStatus compile_wanted(ArrContext *ctx, void **module) {
    const Live *live = (const Live *)ctx->live_sizes;
    ArrBuffer source = {0}, options = {0};
    arr_kernels_text(ctx->program, &source);
    arr_sizes_as_options(ctx, &options);
    if (live->has_built) arr_buffer_put(&options, "-DARR_SOME_KERNELS\n");
    for (int i = 0; live->has_built && i < ctx->program->kernel_count; i++)
        if (live->kernels[i].is_wanted) arr_buffer_format(&options, "-DARR_KERNEL_%d\n", i);
    arr_buffer_put(&options, arr_buffer_string(&live->config->build_options));
    // Most candidates are never used again, and would only fill the cache.
    ArrBuild build = {.source = arr_buffer_string(&source),
                      .options = arr_buffer_string(&options),
                      .cache_directory =
                          live->has_built ? "" : arr_buffer_string(&live->config->cache_directory),
                      .strict_fp = ctx->program->strict_fp};
    ArrStatus status = source.exhausted || options.exhausted
                           ? arr_complain_of_memory(&ctx->error)
                           : ctx->device->ops->build(ctx->device, &build);
    *module = build.module;
    arr_buffer_free(&source);
    arr_buffer_free(&options);
    return status;
}

// Each build has a fixed cost, so it takes along the kernels that will probably be missed next: at
// first all, and later those that have been launched before.
static ArrStatus build_missing(ArrContext *ctx) {
    Live *live = (Live *)ctx->live_sizes;
    for (int i = 0; i < ctx->program->kernel_count; i++)
        live->kernels[i].is_wanted =
            !live->has_built || (live->kernels[i].was_launched && !current_variant(ctx, i));
    void *module = NULL;
    ArrStatus status = compile_wanted(ctx, &module);
    bool is_owned = false;
    for (int i = 0; status == ARR_OK && i < ctx->program->kernel_count; i++) {
        if (!live->kernels[i].is_wanted) continue;
        Variant *variant = add_variant(ctx, i);
        if (!variant) {
            status = arr_complain_of_memory(&ctx->error);
            break;
        }
        variant->built.module = module;
        variant->owns_module = !is_owned;
        is_owned = true;
    }
    if (module && !is_owned) ctx->device->ops->unload(ctx->device, module);
    live->has_built |= status == ARR_OK;
    return status;
}

static ArrStatus find_kernel(ArrContext *ctx, int kernel, ArrDeviceKernel **found) {
    ((Live *)ctx->live_sizes)->kernels[kernel].was_launched = true;
    ArrStatus status = current_variant(ctx, kernel) ? ARR_OK : build_missing(ctx);
    if (status == ARR_OK) *found = &current_variant(ctx, kernel)->built;
    return status;
}

static void note_comparison(ArrContext *ctx, int size, int64_t value) {
    if (value < 1) return;
    int64_t *least = &((Live *)ctx->live_sizes)->compared[size][63 - __builtin_clzll(value)];
    if (*least == 0 || value < *least) *least = value;
}

static ArrStatus release_kernels(ArrContext *ctx) {
    Live *live = (Live *)ctx->live_sizes;
    const ArrDeviceOps *ops = ctx->device->ops;
    ArrStatus status = ARR_OK;
    for (int i = 0; i < ctx->program->kernel_count; i++)
        for (Variant *variant = live->kernels[i].variants; variant; variant = variant->next)
            if (variant->built.handle)
                status =
                    arr_first_failure(status, ops->forget_kernel(ctx->device, &variant->built));
    for (int i = 0; i < ctx->program->kernel_count; i++) {
        for (Variant *variant; (variant = live->kernels[i].variants); free(variant)) {
            live->kernels[i].variants = variant->next;
            if (variant->owns_module)
                status = arr_first_failure(status, ops->unload(ctx->device, variant->built.module));
        }
    }
    return status;
}

bool arr_live_sizes_enable(ArrConfig *config) {
    if (config->live_sizes) return true;
    Live *live = calloc(1, sizeof *live);
    if (!live) return false;
    live->hooks = (ArrLiveSizes){find_kernel, note_comparison, release_kernels};
    live->config = config;
    live->kernels = calloc((size_t)config->program->kernel_count + 1, sizeof *live->kernels);
    live->compared = calloc((size_t)config->program->size_count + 1, sizeof *live->compared);
    config->live_sizes = &live->hooks;
    return live->kernels && live->compared;
}

void arr_live_sizes_free(ArrConfig *config) {
    Live *live = (Live *)config->live_sizes;
    if (!live) return;
    free(live->kernels);
    free(live->compared);
    free(live);
    config->live_sizes = NULL;
}

void arr_live_describe(const ArrContext *ctx, FILE *out) {
    const ArrDeviceInfo *info = ctx->device ? &ctx->device->info : NULL;
    const char *kind = info && info->is_checker ? "checker" : !info || info->is_cpu ? "cpu" : "gpu";
    fprintf(out, "device %s %s\n", kind, ctx->device_title);
    for (int i = 0; i < ctx->program->kernel_count; i++)
        fprintf(out, "kernel %s\n", arr_event_about(ctx, ARR_EVENT_FIRST_KERNEL + i).family);
    for (int i = 0; i < ctx->program->size_count; i++) {
        const ArrSize *size = &ctx->program->sizes[i];
        fprintf(out,
                "size %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                " %d %s\n",
                arr_size_class_name(size->size_class), ctx->sizes[i], ctx->size_defaults[i],
                arr_size_default(ctx, size, false), arr_size_default(ctx, size, true),
                arr_size_fitted(ctx, size, 1), arr_size_fitted(ctx, size, INT64_MAX),
                (size->rounding & ARR_ROUND_POWER_OF_TWO) != 0, size->name);
    }
}

static ArrStatus prepare_kernels(ArrContext *ctx, FILE *out) {
    const ArrDeviceOps *ops = ctx->device->ops;
    ArrStatus status = ARR_OK;
    for (int i = 0; i < ctx->program->kernel_count && status == ARR_OK; i++) {
        if (!((Live *)ctx->live_sizes)->kernels[i].was_launched) continue;
        ArrDeviceKernel *found = NULL;
        int bytes = 0;
        status = find_kernel(ctx, i, &found);
        if (status == ARR_OK && ops->spilled_bytes)
            status = ops->spilled_bytes(ctx->device, &ctx->program->kernels[i], found, &bytes);
        if (status == ARR_OK) fprintf(out, "spills %d %d\n", i, bytes);
    }
    return status;
}

ArrStatus arr_live_prepare(ArrContext *ctx, FILE *out) {
    if (!ctx->live_sizes || !ctx->device) return ARR_OK;
    ArrStatus status = arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, prepare_kernels(ctx, out)) : status;
}

ArrStatus arr_live_observe(ArrContext *ctx, FILE *out) {
    ArrStatus status = arr_profile_update(ctx);
    for (int i = 0; ctx->profile && i < ctx->program->kernel_count; i++) {
        ArrEventTotal *total = &ctx->profile->totals[ARR_EVENT_FIRST_KERNEL + i];
        if (total->count > 0) fprintf(out, "ran %d %.0f\n", i, 1000 * total->microseconds);
        *total = (ArrEventTotal){0};
    }
    Live *live = (Live *)ctx->live_sizes;
    for (int i = 0; live && i < ctx->program->size_count; i++) {
        for (int64_t *value = live->compared[i]; value < live->compared[i] + MAGNITUDES; value++) {
            if (*value) fprintf(out, "compared %d %" PRId64 "\n", i, *value);
            *value = 0;
        }
    }
    return status;
}

ArrStatus arr_live_wipe(ArrContext *ctx) {
    // A checker finds reads of unwritten memory by itself.
    if (ctx->device && ctx->device->info.is_checker) return ARR_OK;
    const ArrPool *pool = &ctx->pools[ctx->device ? ARR_DEVICE : ARR_HOST];
    ArrStatus status = ARR_OK;
    for (int i = 0; i < ARR_POOL_CLASSES; i++)
        for (ArrBlock *block = pool->idle[i]; block && status == ARR_OK; block = block->next_free)
            status = arr_zero(ctx, block, 0, block->bytes);
    return status;
}

static void digest_bytes(const void *bytes, size_t length, uint64_t *digest) {
    uint64_t state = *digest;
    for (size_t at = 0; at < length; at += sizeof state) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, length - at);
        state = ((state ^ state >> 32) + word + 1) * 0x9e3779b97f4a7c15u;
    }
    *digest = state;
}

ArrStatus arr_live_digest(ArrContext *ctx, ArrLeafType type, const ArrLeaf *leaf,
                          uint64_t *digest) {
    int64_t bytes = (int64_t)arr_prim_bytes(type.prim);
    if (type.rank == 0) {
        digest_bytes(&leaf->scalar, (size_t)bytes, digest);
        return ARR_OK;
    }
    int64_t count = 0;
    arr_shape_count(type, leaf->shape, &count);
    bytes *= count;
    digest_bytes(leaf->shape, (size_t)type.rank * sizeof *leaf->shape, digest);
    char *chunk = malloc(DIGEST_CHUNK);
    ArrStatus status = chunk ? ARR_OK : arr_complain_of_memory(&ctx->error);
    for (int64_t at = 0; chunk && at < bytes && status == ARR_OK; at += DIGEST_CHUNK) {
        int64_t length = bytes - at < DIGEST_CHUNK ? bytes - at : DIGEST_CHUNK;
        status = arr_read(ctx, chunk, leaf->block, at, length);
        if (status == ARR_OK) digest_bytes(chunk, (size_t)length, digest);
    }
    free(chunk);
    return status;
}

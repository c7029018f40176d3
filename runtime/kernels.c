// kernels.c: gets a program's kernels onto the device: from their text, from a file of compiled
// code, or from the code that --cubin built in.
//
// A context builds them all when it is made, unless it is to run one entry point. It then leaves
// out the others' kernels. With NVRTC, where a build costs no more than one kernel does, it can
// also leave out each entry point, and each version that a threshold chooses, until its launch.
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/file.h"

enum { KERNELS_MOST_PARTIAL_BUILDS = 4, KERNELS_ANY_VERSION = -1 };

// Gives the module to the kernels that are waiting for one.
static ArrStatus kernels_load(ArrContext *ctx, ArrBuild *build) {
    ArrStatus status = ctx->device->ops->build(ctx->device, build);
    if (status != ARR_OK && build->module) ctx->device->ops->unload(ctx->device, build->module);
    if (status != ARR_OK) return status;
    int count = 0;
    for (int i = 0; i < ctx->program->kernel_count; i++) {
        ArrDeviceKernel *kernel = &ctx->kernels[i];
        if (kernel->module || kernel->is_left_out) continue;
        kernel->module = build->module;
        kernel->owns_module = count++ == 0;
    }
    const char *how = build->image ? "loaded" : build->was_cached ? "from the cache" : "compiled";
    arr_log(ctx, "kernels: %s, %d of %d", how, count, ctx->program->kernel_count);
    return ARR_OK;
}

static ArrStatus kernels_load_file(ArrContext *ctx, ArrBuild *build, const char *path) {
    ArrBuffer image = {0};
    bool is_read = arr_file_append_to(&image, path);
    build->image = arr_buffer_string(&image);
    build->image_bytes = image.len;
    ArrStatus status =
        is_read ? kernels_load(ctx, build)
                : arr_error(ctx, ARR_SYSTEM_ERROR, "cannot read %s: %s", path, ARR_CAUSE(errno));
    arr_buffer_free(&image);
    return status;
}

static ArrStatus kernels_load_and_dump(ArrContext *ctx, ArrBuild *build, const char *path) {
    ArrBuffer listing = {0};
    build->listing = &listing;
    ArrStatus status = kernels_load(ctx, build);
    build->listing = NULL;
    if (status == ARR_OK && listing.exhausted) status = arr_complain_of_memory(&ctx->error);
    if (status == ARR_OK && !arr_file_replace(path, listing.at, listing.len, 0666))
        status = arr_error(ctx, ARR_SYSTEM_ERROR, "cannot write %s: %s", path, ARR_CAUSE(errno));
    arr_buffer_free(&listing);
    return status;
}

void arr_kernels_text(const ArrProgram *program, ArrBuffer *text) {
    for (const char *const *piece = program->kernel_source; piece && *piece; piece++)
        arr_buffer_put(text, *piece);
}

static void kernels_put_selection(const ArrContext *ctx, ArrBuffer *options) {
    size_t start = options->len;
    bool is_all = true;
    arr_buffer_put(options, "-DARR_SOME_KERNELS\n");
    for (int i = 0; i < ctx->program->kernel_count; i++) {
        bool is_wanted = !ctx->kernels[i].module && !ctx->kernels[i].is_left_out;
        if (is_wanted) arr_buffer_format(options, "-DARR_KERNEL_%d\n", i);
        is_all &= is_wanted;
    }
    if (is_all) arr_buffer_truncate(options, start);
}

static ArrStatus kernels_compile(ArrContext *ctx, const ArrConfig *config) {
    ArrBuffer source = {0}, options = {0};
    if (config->kernel_text.len == 0) arr_kernels_text(ctx->program, &source);
    arr_sizes_as_options(ctx, &options);
    kernels_put_selection(ctx, &options);
    arr_buffer_put(&options, arr_buffer_string(&config->build_options));
    ArrBuild build = {.source = arr_buffer_string(source.len ? &source : &config->kernel_text),
                      .options = arr_buffer_string(&options),
                      .cache_directory = arr_buffer_string(&config->cache_directory),
                      .strict_fp = ctx->program->strict_fp,
                      .kernel_count = ctx->program->kernel_count};
    ArrStatus status =
        source.exhausted || options.exhausted ? arr_complain_of_memory(&ctx->error)
        : config->load_path.len               ? kernels_load_file(ctx, &build, config->load_path.at)
        : config->dump_path.len ? kernels_load_and_dump(ctx, &build, config->dump_path.at)
                                : kernels_load(ctx, &build);
    arr_buffer_free(&source);
    arr_buffer_free(&options);
    return status;
}

// Takes in those of the listed kernels that are unbuilt and of that version, or of none.
static int kernels_select(ArrContext *ctx, const int *listed, int version) {
    int count = 0;
    for (; listed && *listed >= 0; listed++) {
        int own = ctx->program->kernels[*listed].version;
        if (ctx->kernels[*listed].module ||
            (version != KERNELS_ANY_VERSION && own && own != version))
            continue;
        ctx->kernels[*listed].is_left_out = false;
        count++;
    }
    return count;
}

static ArrStatus kernels_compile_for_entry(ArrContext *ctx, int version) {
    const ArrConfig *config = ctx->lasting_config;
    for (int i = 0; i < ctx->program->kernel_count; i++) ctx->kernels[i].is_left_out = true;
    const ArrEntry *entry = config->only_entry ? config->only_entry : ctx->running;
    int count = kernels_select(ctx, ctx->program->init_kernels, version) +
                kernels_select(ctx, entry ? entry->kernels : NULL, version);
    return count > 0 ? kernels_compile(ctx, config) : ARR_OK;
}

typedef struct {
    ArrContext *ctx;
    int version;
    ArrStatus status;
} KernelsLateBuild;

// A driver's current context is the thread's own.
static int kernels_compile_on_other_thread(void *data) {
    KernelsLateBuild *late = data;
    ArrDevice *device = late->ctx->device;
    if ((late->status = device->ops->enter(device)) != ARR_OK) return 0;
    ArrStatus status = kernels_compile_for_entry(late->ctx, late->version);
    late->status = arr_first_failure(status, device->ops->leave(device));
    return 0;
}

ArrStatus arr_kernels_supply(ArrContext *ctx, int kernel) {
    const ArrConfig *config = ctx->lasting_config;
    if (!config) return arr_error(ctx, ARR_SYSTEM_ERROR, "the kernels are not built");
    bool is_partial = ++ctx->partial_builds < KERNELS_MOST_PARTIAL_BUILDS;
    KernelsLateBuild late = {
        ctx, is_partial ? ctx->program->kernels[kernel].version : KERNELS_ANY_VERSION, ARR_OK};
    if (!config->run_late_build) return kernels_compile_for_entry(ctx, late.version);
    return config->run_late_build(kernels_compile_on_other_thread, &late)
               ? late.status
               : arr_complain_of_memory(&ctx->error);
}

// The simulator runs only PTX. A CUBIN runs on later members of its own generation.
static bool image_runs_on(const ArrImage *image, const ArrDeviceInfo *info) {
    if (image->architecture > info->architecture) return false;
    return image->is_ptx ||
           (!info->is_checker && image->architecture / 10 == info->architecture / 10);
}

// Code that was built for other defaults will do, if this device allows its values.
static bool image_suits_sizes(const ArrContext *ctx, const ArrImage *image) {
    for (int i = 0; i < ARR_LIMIT_COUNT; i++)
        if (i != ARR_COMPUTE_UNITS && i != ARR_CACHE_BYTES && image->limits[i] > ctx->limits[i])
            return false;
    for (int i = 0; i < ctx->program->size_count; i++) {
        const ArrSize *size = &ctx->program->sizes[i];
        if (!size->macro || image->sizes[i] == ctx->sizes[i]) continue;
        if (ctx->sizes[i] != arr_size_default(ctx, size, false) || !image->is_default[i] ||
            arr_size_fitted(ctx, size, image->sizes[i]) != image->sizes[i])
            return false;
    }
    return true;
}

static void image_impose_sizes(ArrContext *ctx, const ArrImage *image) {
    for (int i = 0; i < ARR_LIMIT_COUNT; i++)
        if (image->limits[i] >= 0) ctx->limits[i] = image->limits[i];
    for (int i = 0; i < ctx->program->size_count; i++)
        if (ctx->program->sizes[i].macro) ctx->sizes[i] = image->sizes[i];
}

static ArrStatus kernels_load_built_in(ArrContext *ctx, const ArrConfig *config) {
    const char *obstacle = "is for other architectures";
    for (int i = 0; i < ctx->program->image_count; i++) {
        const ArrImage *image = &ctx->program->images[i];
        if (!image_runs_on(image, &ctx->device->info)) continue;
        bool suits = image_suits_sizes(ctx, image);
        obstacle = suits ? "was refused by the driver" : "has other sizes";
        if (!suits || kernels_load(ctx, &(ArrBuild){.image = image->code}) != ARR_OK) continue;
        arr_buffer_clear(&ctx->error);
        image_impose_sizes(ctx, image);
        return ARR_OK;
    }
    arr_buffer_clear(&ctx->error);
    ArrStatus status = kernels_compile(ctx, config);
    if (status != ARR_OK)
        arr_buffer_format(&ctx->error, " (the device is sm_%d, and the built-in code %s)",
                          ctx->device->info.architecture, obstacle);
    return status;
}

static ArrStatus kernels_start(ArrContext *ctx, const ArrConfig *config) {
    bool is_altered = config->build_options.len || config->kernel_text.len ||
                      config->load_path.len || config->dump_path.len;
    if (ctx->program->image_count > 0 && !is_altered) return kernels_load_built_in(ctx, config);
    bool can_wait = config->builds_late && ctx->program->backend == ARR_BACKEND_CUDA;
    if (!config->only_entry && !can_wait) return kernels_compile(ctx, config);
    ctx->lasting_config = config;
    return can_wait ? ARR_OK : kernels_compile_for_entry(ctx, KERNELS_ANY_VERSION);
}

ArrStatus arr_kernels_build(ArrContext *ctx, const ArrConfig *config) {
    const ArrProgram *program = ctx->program;
    if (program->kernel_count == 0) return ARR_OK;
    size_t most_params = 0;
    unsigned all_flags = 0;
    for (int i = 0; i < program->kernel_count; i++) {
        size_t count = strlen(program->kernels[i].params);
        if (count > most_params) most_params = count;
        all_flags |= program->kernels[i].flags;
    }
    ctx->kernels = calloc((size_t)program->kernel_count, sizeof *ctx->kernels);
    ctx->arguments = calloc(most_params + 1, sizeof *ctx->arguments);
    if (!ctx->kernels || !ctx->arguments) return arr_complain_of_memory(&ctx->error);
    ArrStatus status = ctx->live_sizes ? ARR_OK : kernels_start(ctx, config);
    if (status == ARR_OK && (all_flags & (ARR_KERNEL_SEES_FAILURE | ARR_KERNEL_CAN_FAIL)))
        status = arr_failure_record_new(ctx);
    return status;
}

ArrStatus arr_kernels_release(ArrContext *ctx) {
    ArrStatus status =
        ctx->kernels && ctx->live_sizes ? ctx->live_sizes->release_kernels(ctx) : ARR_OK;
    int count = ctx->kernels ? ctx->program->kernel_count : 0;
    for (int i = 0; i < count; i++)
        if (ctx->kernels[i].handle)
            status = arr_first_failure(
                status, ctx->device->ops->forget_kernel(ctx->device, &ctx->kernels[i]));
    for (int i = 0; i < count; i++)
        if (ctx->kernels[i].owns_module)
            status = arr_first_failure(
                status, ctx->device->ops->unload(ctx->device, ctx->kernels[i].module));
    arr_release(ctx, &ctx->failure_record);
    free(ctx->kernels);
    free(ctx->arguments);
    return status;
}

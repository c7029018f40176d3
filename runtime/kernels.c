// kernels.c: gets a program's kernels onto the device, from their text or from compiled code.
#include <stdlib.h>
#include <string.h>

#include "runtime/cause.h"
#include "runtime/context.h"
#include "runtime/file.h"

static ArrStatus kernels_load(ArrContext *ctx, ArrBuild *build) {
    ArrStatus status = ctx->device->ops->build(ctx->device, build);
    for (int i = 0; i < ctx->program->kernel_count; i++) ctx->kernels[i].module = build->module;
    if (status == ARR_OK)
        arr_log(ctx, "kernels: %s",
                build->image        ? "loaded"
                : build->was_cached ? "from the cache"
                                    : "compiled");
    return status;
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

static ArrStatus kernels_compile(ArrContext *ctx, const ArrConfig *config) {
    ArrBuffer source = {0}, options = {0};
    if (config->kernel_text.len == 0) arr_kernels_text(ctx->program, &source);
    arr_sizes_as_options(ctx, &options);
    arr_buffer_put(&options, arr_buffer_string(&config->build_options));
    ArrBuild build = {.source = arr_buffer_string(source.len ? &source : &config->kernel_text),
                      .options = arr_buffer_string(&options),
                      .cache_directory = arr_buffer_string(&config->cache_directory),
                      .strict_fp = ctx->program->strict_fp};
    ArrStatus status =
        source.exhausted || options.exhausted ? arr_complain_of_memory(&ctx->error)
        : config->load_path.len               ? kernels_load_file(ctx, &build, config->load_path.at)
        : config->dump_path.len ? kernels_load_and_dump(ctx, &build, config->dump_path.at)
                                : kernels_load(ctx, &build);
    arr_buffer_free(&source);
    arr_buffer_free(&options);
    return status;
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
    ArrStatus status = ctx->live_sizes ? ARR_OK : kernels_compile(ctx, config);
    if (status == ARR_OK && (all_flags & (ARR_KERNEL_SEES_FAILURE | ARR_KERNEL_CAN_FAIL)))
        status = arr_failure_record_new(ctx);
    return status;
}

ArrStatus arr_kernels_release(ArrContext *ctx) {
    ArrStatus status =
        ctx->kernels && ctx->live_sizes ? ctx->live_sizes->release_kernels(ctx) : ARR_OK;
    for (int i = 0; ctx->kernels && i < ctx->program->kernel_count; i++)
        if (ctx->kernels[i].handle)
            status = arr_first_failure(
                status, ctx->device->ops->forget_kernel(ctx->device, &ctx->kernels[i]));
    if (ctx->kernels && ctx->kernels->module)
        status =
            arr_first_failure(status, ctx->device->ops->unload(ctx->device, ctx->kernels->module));
    arr_release(ctx, &ctx->failure_record);
    free(ctx->kernels);
    free(ctx->arguments);
    return status;
}

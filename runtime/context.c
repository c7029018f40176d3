// context.c: a context's life, its error message, and calls of entry points.
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cuda_device.h"
#include "runtime/opencl_device.h"

ArrStatus arr_error(ArrContext *ctx, ArrStatus status, const char *format, ...) {
    arr_buffer_clear(&ctx->error);
    va_list args;
    va_start(args, format);
    arr_buffer_vformat(&ctx->error, format, args);
    va_end(args);
    return status;
}

char *arr_take_error(ArrContext *ctx) {
    if (ctx->error.len == 0) return NULL;
    char *message = ctx->error.at;
    ctx->error = (ArrBuffer){0};
    return message;
}

void arr_log(ArrContext *ctx, const char *format, ...) {
    if (!ctx->logging) return;
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}

void *arr_globals(ArrContext *ctx) { return ctx->globals; }

ArrStatus arr_enter(ArrContext *ctx) {
    ArrStatus status = ARR_OK;
    if (ctx->device && ctx->entered == 0) status = ctx->device->ops->enter(ctx->device);
    if (status == ARR_OK) ctx->entered++;
    return status;
}

ArrStatus arr_leave(ArrContext *ctx, ArrStatus status) {
    if (ctx->entered == 0 || --ctx->entered > 0 || !ctx->device) return status;
    return arr_first_failure(status, ctx->device->ops->leave(ctx->device));
}

// A kernel's failure came before whatever stopped the host, and is probably its cause.
static ArrStatus context_settle(ArrContext *ctx, ArrStatus status) {
    return arr_first_failure(arr_check_failure(ctx), status);
}

static ArrStatus context_open_device(ArrContext *ctx, const ArrConfig *config,
                                     ArrDeviceOpener *open) {
    ArrDeviceRequest request = {arr_buffer_string(&config->device),
                                arr_buffer_string(&config->platform), config->profiling};
    ArrDevice *device = NULL;
    ArrStatus status = open(&request, &ctx->error, &device);
    if (status == ARR_OK) {
        ctx->device = device;
        arr_log(ctx, "device: %s (%s)", device->info.name, device->info.platform);
    } else if (device) {
        ArrBuffer later_error = {0};
        device->error = &later_error;
        device->ops->close(device);
        arr_buffer_free(&later_error);
    }
    return status;
}

static ArrStatus context_start(ArrContext *ctx, const ArrConfig *config) {
    ArrStatus status = arr_sizes_settle(ctx, config);
    if (status == ARR_OK && config->profiling) status = arr_profile_new(ctx);
    if (status == ARR_OK && ctx->device) status = arr_kernels_build(ctx, config);
    if (status != ARR_OK) return status;
    ctx->globals = calloc(1, ctx->program->globals_bytes + 1);
    if (!ctx->globals) return arr_complain_of_memory(&ctx->error);
    ctx->init_started = true;
    return ctx->program->init ? context_settle(ctx, ctx->program->init(ctx)) : ARR_OK;
}

ArrStatus arr_context_new_on(const ArrConfig *config, ArrDeviceOpener *open, ArrContext **made) {
    ArrContext *ctx = *made = calloc(1, sizeof *ctx);
    if (!ctx) return ARR_OUT_OF_MEMORY;
    ctx->program = config->program;
    ctx->debugging = config->debugging;
    ctx->logging = config->logging || config->debugging;
    ctx->async_errors = config->async_errors;
    ArrStatus status = open ? context_open_device(ctx, config, open) : ARR_OK;
    if (status == ARR_OK) status = arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, context_start(ctx, config)) : status;
}

ArrStatus arr_context_new(const ArrConfig *config, ArrContext **ctx) {
    ArrDeviceOpener *open = NULL;
    // A library holds the text of its own backend only.
#ifdef ARR_HAS_CUDA
    if (config->program->backend == ARR_BACKEND_CUDA) open = arr_cuda_open;
#endif
#ifdef ARR_HAS_OPENCL
    if (config->program->backend == ARR_BACKEND_OPENCL) open = arr_opencl_open;
#endif
    return arr_context_new_on(config, open, ctx);
}

ArrStatus arr_context_close(ArrContext *ctx, ArrBuffer *message) {
    ArrStatus status = arr_enter(ctx);
    ctx->may_have_failed = false; // Nobody is left to ask.
    status = arr_first_failure(status, arr_wait(ctx));
    if (ctx->init_started && ctx->program->release) ctx->program->release(ctx);
    arr_profile_free(ctx);
    status = arr_first_failure(status, arr_kernels_release(ctx));
    status = arr_first_failure(status, arr_pool_drain(ctx, ARR_HOST));
    status = arr_first_failure(status, arr_pool_drain(ctx, ARR_DEVICE));
    status = arr_leave(ctx, status);
    if (ctx->device) status = arr_first_failure(status, ctx->device->ops->close(ctx->device));
    if (status != ARR_OK && message)
        arr_complain(message, status, "%s", arr_buffer_string(&ctx->error));
    arr_buffer_free(&ctx->error);
    free(ctx->sizes);
    free(ctx->globals);
    free(ctx);
    return status;
}

void arr_context_free(ArrContext *ctx) {
    if (ctx) arr_context_close(ctx, NULL);
}

int arr_leaf_count(const ArrPort *ports, int port_count) {
    int count = 0;
    for (int i = 0; i < port_count; i++) count += ports[i].leaf_count;
    return count;
}

ArrStatus arr_call(ArrContext *ctx, const ArrEntry *entry, ArrLeaf *results,
                   const ArrLeaf *params) {
    int leaf_count = arr_leaf_count(entry->results, entry->result_count);
    for (int i = 0; i < leaf_count; i++) results[i].block = NULL;
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    ctx->running = entry;
    status = entry->function(ctx, results, params);
    ctx->running = NULL;
    if (status != ARR_OK || !ctx->async_errors) status = context_settle(ctx, status);
    status = arr_leave(ctx, status);
    for (int i = 0; i < leaf_count && status != ARR_OK; i++) arr_release(ctx, &results[i].block);
    return status;
}

ArrStatus arr_sync(ArrContext *ctx) {
    ArrStatus status = arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, arr_wait(ctx)) : status;
}

ArrStatus arr_clear_caches(ArrContext *ctx) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    status = arr_pool_drain(ctx, ARR_HOST);
    return arr_leave(ctx, arr_first_failure(status, arr_pool_drain(ctx, ARR_DEVICE)));
}

// context.c: a context's life, its error message and its log.
#include "runtime/context.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/clock.h"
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
    vfprintf(ctx->log, format, args);
    va_end(args);
    fputc('\n', ctx->log);
}

void arr_trace(ArrContext *ctx, const char *format, ...) {
    if (ctx->hides_traces) return;
    // The application's locale may write a fraction with a comma. Using NULL changes nothing.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    va_list args;
    va_start(args, format);
    vfprintf(ctx->log, format, args);
    va_end(args);
    uselocale(before);
    if (plain) freelocale(plain);
}

ArrStatus arr_settle(ArrContext *ctx, ArrStatus status) {
    return ARR_HAS_DEVICE(ctx) ? arr_first_failure(arr_check_failure(ctx), status) : status;
}

static ArrStatus context_open_device(ArrContext *ctx, const ArrConfig *config,
                                     ArrDeviceOpener *open) {
    ArrDeviceRequest request = {.device = arr_buffer_string(&config->device),
                                .platform = arr_buffer_string(&config->platform),
                                .profiling = config->profiling,
                                .has_queue = config->has_queue,
                                .queue = config->queue,
                                .unified_memory = config->unified_memory};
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
    if (config->sizes_only) return status;
    if (status == ARR_OK && ARR_KNOWS_DEVICES && config->profiling)
        status = arr_profile_new(ctx, config->keeps_timeline);
    if (status == ARR_OK && ARR_HAS_DEVICE(ctx)) status = arr_kernels_build(ctx, config);
    if (status != ARR_OK) return status;
    ctx->globals = calloc(1, ctx->program->globals_bytes + 1);
    if (!ctx->globals) return arr_complain_of_memory(&ctx->error);
    ctx->init_started = true;
    ctx->stack_start = (uintptr_t)__builtin_frame_address(0);
    return ctx->program->init ? arr_settle(ctx, ctx->program->init(ctx)) : ARR_OK;
}

// Without `common` it makes its own. NULL if memory is exhausted.
static ArrContext *context_allocate(const ArrConfig *config, ArrCommon *common) {
    ArrContext *ctx = calloc(1, sizeof *ctx);
    if (ctx && !common && (common = calloc(1, sizeof *common)))
        pthread_mutex_init(&common->lock, NULL);
    if (!ctx || !common) {
        free(ctx);
        return NULL;
    }
    common->contexts++;
    ctx->common = common;
    ctx->pools = common->pools;
    ctx->program = config->program;
    ctx->debugging = config->debugging;
    ctx->logging = config->logging || config->debugging;
    ctx->hides_traces = config->hides_traces && !ctx->logging;
    ctx->live_sizes = config->live_sizes;
    ctx->log = stderr;
    ctx->async_errors = config->async_errors;
    return ctx;
}

static ArrStatus context_enter_and_start(ArrContext *ctx, const ArrConfig *config) {
    ArrStatus status = config->exhausted ? arr_complain_of_memory(&ctx->error) : arr_enter(ctx);
    return status == ARR_OK ? arr_leave(ctx, context_start(ctx, config)) : status;
}

ArrStatus arr_context_new_on(const ArrConfig *config, ArrDeviceOpener *open, ArrContext **made) {
    ArrContext *ctx = *made = context_allocate(config, NULL);
    if (!ctx) return ARR_OUT_OF_MEMORY;
    ArrStatus status = ARR_KNOWS_DEVICES && open && !config->exhausted
                           ? context_open_device(ctx, config, open)
                           : ARR_OK;
    ctx->queue_is_known = ctx->device && config->has_queue;
    ctx->pools[ctx->device ? ARR_DEVICE : ARR_HOST].limit = config->memory_limit;
    return status == ARR_OK ? context_enter_and_start(ctx, config) : status;
}

ArrStatus arr_context_new_beside(const ArrConfig *config, ArrContext *sibling, ArrContext **made) {
    arr_lock(sibling);
    ArrContext *ctx = *made = context_allocate(config, sibling->common);
    if (ctx) ctx->device = sibling->device;
    ArrStatus status = ctx ? context_enter_and_start(ctx, config) : ARR_OUT_OF_MEMORY;
    arr_unlock(sibling);
    return status;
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

static ArrStatus context_release(ArrContext *ctx, bool is_last) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) arr_enter(ctx); // Giving up would leak everything.
    ctx->may_have_failed = false;         // Nobody is left to ask.
    arr_doubt_drop(&ctx->doubt);
    if (ARR_HAS_DEVICE(ctx)) status = arr_first_failure(status, arr_wait(ctx));
    if (ctx->init_started && ctx->program->release) ctx->program->release(ctx);
    if (ARR_KNOWS_DEVICES) arr_profile_free(ctx);
    if (ARR_HAS_DEVICE(ctx)) status = arr_first_failure(status, arr_kernels_release(ctx));
    if (is_last) status = arr_first_failure(status, arr_pool_drain(ctx, ARR_HOST));
    if (is_last) status = arr_first_failure(status, arr_pool_drain(ctx, ARR_DEVICE));
    status = arr_leave(ctx, status);
    if (!is_last || !ctx->device) return status;
    if (ARR_KNOWS_DEVICES) arr_pages_free(ctx->common);
    ctx->device->error = &ctx->error;
    return arr_first_failure(status, ctx->device->ops->close(ctx->device));
}

ArrStatus arr_context_close(ArrContext *ctx, ArrBuffer *message) {
    arr_lock(ctx);
    bool is_last = --ctx->common->contexts == 0;
    ArrStatus status = context_release(ctx, is_last);
    arr_unlock(ctx);
    if (is_last) {
        pthread_mutex_destroy(&ctx->common->lock);
        free(ctx->common);
    }
    if (status != ARR_OK && message)
        arr_complain(message, status, "%s", arr_buffer_string(&ctx->error));
    arr_buffer_free(&ctx->error);
    arr_buffer_free(&ctx->warnings);
    free(ctx->sizes);
    free(ctx->globals);
    free(ctx);
    return status;
}

void arr_context_free(ArrContext *ctx) {
    if (ctx) arr_context_close(ctx, NULL);
}

void *arr_queue(const ArrContext *ctx) { return ctx->device ? ctx->device->queue : NULL; }

static ArrStatus context_order(ArrContext *ctx, void *first, void *then) {
    if (!ctx->device || first == then) return ARR_OK;
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    ctx->device->is_busy = true;
    return arr_leave(ctx, ctx->device->ops->order(ctx->device, first, then));
}

ArrStatus arr_order_after(ArrContext *ctx, void *queue) {
    return context_order(ctx, queue, arr_queue(ctx));
}

ArrStatus arr_order_before(ArrContext *ctx, void *queue) {
    return context_order(ctx, arr_queue(ctx), queue);
}

ArrStatus arr_clear_caches(ArrContext *ctx) {
    ArrStatus status = arr_enter(ctx);
    if (status != ARR_OK) return status;
    status = arr_pool_drain(ctx, ARR_HOST);
    return arr_leave(ctx, arr_first_failure(status, arr_pool_drain(ctx, ARR_DEVICE)));
}
